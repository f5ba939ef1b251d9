// A streaming LSTM, 40 → 128. It takes in every frame, and classifies only when %out asks.
//
//   lusc run samples/lstm.mlir --input samples/data/lstm.npz

lus.include "weights/random.mlir"

lus.node @classifier(%x: tensor<40xf32>, %out: i1) -> (%y: tensor<10xf32>)
    clock { lus.on_clock ((base, base) -> (base on %out)) } {
  %w, %u, %bias, %dense = func.call @weights()
      : () -> (tensor<512x40xf32>, tensor<512x128xf32>, tensor<512xf32>, tensor<10x128xf32>)
  %h = lus.instance @lstm(%x, %w, %u, %bias)
      : (tensor<40xf32>, tensor<512x40xf32>, tensor<512x128xf32>, tensor<512xf32>) -> (tensor<128xf32>)

  // What follows a `when` runs on its ticks only.
  %asked = lus.when %out %h : tensor<128xf32>
  %logits = lus.composite "dot"(%dense, %asked) {spec = "ch,h->c"}
      : (tensor<10x128xf32>, tensor<128xf32>) -> tensor<10xf32>
  %y = lus.composite "softmax"(%logits) {axis = 0} : (tensor<10xf32>) -> tensor<10xf32>
  lus.yield(%y : tensor<10xf32>)
}

// The rows of the weights are the gates i, f, g and o. Weights that come in as static inputs are
// packed at compile time, just as if the node held them.
lus.node @lstm(%x: tensor<40xf32>, %w: tensor<512x40xf32>, %u: tensor<512x128xf32>, %bias: tensor<512xf32>)
    -> (%h: tensor<128xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %last_h = lus.fby %zeros %h : tensor<128xf32>
  %last_c = lus.fby %zeros %c : tensor<128xf32>

  %wx = lus.composite "dot"(%w, %x) {spec = "gk,k->g"}
      : (tensor<512x40xf32>, tensor<40xf32>) -> tensor<512xf32>
  %uh = lus.composite "dot"(%u, %last_h) {spec = "gk,k->g"}
      : (tensor<512x128xf32>, tensor<128xf32>) -> tensor<512xf32>
  %driven = arith.addf %wx, %bias : tensor<512xf32>
  %z = arith.addf %driven, %uh : tensor<512xf32>
  %zi = tensor.extract_slice %z[0] [128] [1] : tensor<512xf32> to tensor<128xf32>
  %zf = tensor.extract_slice %z[128] [128] [1] : tensor<512xf32> to tensor<128xf32>
  %zg = tensor.extract_slice %z[256] [128] [1] : tensor<512xf32> to tensor<128xf32>
  %zo = tensor.extract_slice %z[384] [128] [1] : tensor<512xf32> to tensor<128xf32>
  %i = lus.composite "sigmoid"(%zi) : (tensor<128xf32>) -> tensor<128xf32>
  %f = lus.composite "sigmoid"(%zf) : (tensor<128xf32>) -> tensor<128xf32>
  %g = math.tanh %zg : tensor<128xf32>
  %o = lus.composite "sigmoid"(%zo) : (tensor<128xf32>) -> tensor<128xf32>

  %kept = arith.mulf %f, %last_c : tensor<128xf32>
  %added = arith.mulf %i, %g : tensor<128xf32>
  %c = arith.addf %kept, %added : tensor<128xf32>
  %squashed = math.tanh %c : tensor<128xf32>
  %h = arith.mulf %o, %squashed : tensor<128xf32>
  lus.yield(%h : tensor<128xf32>)
}

// Untrained. For your own, write `lus.weights "model.safetensors" "w" : tensor<512x40xf32>`.
func.func @weights() -> (tensor<512x40xf32>, tensor<512x128xf32>, tensor<512xf32>, tensor<10x128xf32>) {
  %seed0 = arith.constant 0 : index
  %seed1 = arith.constant 1 : index
  %seed2 = arith.constant 2 : index
  %seed3 = arith.constant 3 : index
  %w = tensor.generate {
  ^element(%i: index, %j: index):
    %v = func.call @random_weight(%seed0, %i, %j) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : tensor<512x40xf32>
  %u = tensor.generate {
  ^element(%i: index, %j: index):
    %v = func.call @random_weight(%seed1, %i, %j) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : tensor<512x128xf32>
  %bias = tensor.generate {
  ^element(%i: index):
    %v = func.call @random_weight(%seed2, %i, %seed0) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : tensor<512xf32>
  %dense = tensor.generate {
  ^element(%i: index, %j: index):
    %v = func.call @random_weight(%seed3, %i, %j) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : tensor<10x128xf32>
  return %w, %u, %bias, %dense
      : tensor<512x40xf32>, tensor<512x128xf32>, tensor<512xf32>, tensor<10x128xf32>
}
