// A stack of causal convolutions with dilations 1, 2 and 4, as in WaveNet, written twice.
//
//   lusc run samples/causal_conv.mlir --input x=recording.wav --output y=filtered.wav
//
// @offline is the form in which such a model is trained: a whole clip, padded on the left. @main
// gives the same numbers a sample at a time, as each layer keeps a window of just the rows that
// its kernel spans. The weights are untrained: data/make.py draws them.

!row = tensor<1x8xf32>
!clip = tensor<64x8xf32>
!kernel = tensor<3x8x8xf32>

lus.node @main(%x: f32) -> (%y: f32) {
  %k1 = lus.weights "data/causal_conv.safetensors" "layer1" : tensor<3x1x8xf32>
  %k2 = lus.weights "data/causal_conv.safetensors" "layer2" : !kernel
  %k3 = lus.weights "data/causal_conv.safetensors" "layer3" : !kernel
  %mix = lus.weights "data/causal_conv.safetensors" "mix" : tensor<8xf32>

  // The layout says that axis 0 is time, and the other the features.
  %h0 = tensor.from_elements %x : tensor<1x1xf32>
  %zeros1 = arith.constant dense<0.0> : tensor<3x1xf32>
  %span1 = lus.window %zeros1 %h0 : (tensor<3x1xf32>, tensor<1x1xf32>) -> tensor<3x1xf32>
  %z1 = lus.composite "conv"(%span1, %k1) {layout = "0f,0io->0f"}
      : (tensor<3x1xf32>, tensor<3x1x8xf32>) -> !row
  %h1 = math.tanh %z1 : !row

  %zeros2 = arith.constant dense<0.0> : tensor<5x8xf32>
  %span2 = lus.window %zeros2 %h1 : (tensor<5x8xf32>, !row) -> tensor<5x8xf32>
  %z2 = lus.composite "conv"(%span2, %k2) {layout = "0f,0io->0f", kernel_dilation = [2]}
      : (tensor<5x8xf32>, !kernel) -> !row
  %a2 = math.tanh %z2 : !row
  %h2 = arith.addf %h1, %a2 : !row

  %zeros3 = arith.constant dense<0.0> : tensor<9x8xf32>
  %span3 = lus.window %zeros3 %h2 : (tensor<9x8xf32>, !row) -> tensor<9x8xf32>
  %z3 = lus.composite "conv"(%span3, %k3) {layout = "0f,0io->0f", kernel_dilation = [4]}
      : (tensor<9x8xf32>, !kernel) -> !row
  %a3 = math.tanh %z3 : !row
  %h3 = arith.addf %h2, %a3 : !row

  %y = lus.composite "dot"(%h3, %mix) {spec = "tf,f->"} : (!row, tensor<8xf32>) -> f32
  lus.yield(%y : f32)
}

lus.node @offline(%x: tensor<64x1xf32>) -> (%y: tensor<64xf32>) {
  %k1 = lus.weights "data/causal_conv.safetensors" "layer1" : tensor<3x1x8xf32>
  %k2 = lus.weights "data/causal_conv.safetensors" "layer2" : !kernel
  %k3 = lus.weights "data/causal_conv.safetensors" "layer3" : !kernel
  %mix = lus.weights "data/causal_conv.safetensors" "mix" : tensor<8xf32>

  %z1 = lus.composite "conv"(%x, %k1) {layout = "0f,0io->0f", padding = [[2, 0]]}
      : (tensor<64x1xf32>, tensor<3x1x8xf32>) -> !clip
  %h1 = math.tanh %z1 : !clip

  %z2 = lus.composite "conv"(%h1, %k2) {layout = "0f,0io->0f", padding = [[4, 0]], kernel_dilation = [2]}
      : (!clip, !kernel) -> !clip
  %a2 = math.tanh %z2 : !clip
  %h2 = arith.addf %h1, %a2 : !clip

  %z3 = lus.composite "conv"(%h2, %k3) {layout = "0f,0io->0f", padding = [[8, 0]], kernel_dilation = [4]}
      : (!clip, !kernel) -> !clip
  %a3 = math.tanh %z3 : !clip
  %h3 = arith.addf %h2, %a3 : !clip

  %y = lus.composite "dot"(%h3, %mix) {spec = "tf,f->t"} : (!clip, tensor<8xf32>) -> tensor<64xf32>
  lus.yield(%y : tensor<64xf32>)
}
