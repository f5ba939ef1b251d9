builtin.module {
  lus.node @main(%x: tensor<1x8xf32>) -> (%y: tensor<1x8xf32>, %q: tensor<1x8xi8>) attributes {imported = {inputs = ["x"], outputs = ["y", "q"], states = [["h", "h_out", tensor<1x8xf32>]]}} {
    %h.first = arith.constant dense<0.000000e+00> : tensor<1x8xf32>
    %h = lus.fby %h.first %h_out : tensor<1x8xf32>
    %both = arith.addf %x, %h : tensor<1x8xf32>
    %0 = tensor.collapse_shape %both [[0, 1]] : tensor<1x8xf32> into tensor<8xf32>
    %w = lus.weights "model.safetensors" "w" : tensor<8x8xf32>
    %mixed = lus.composite "dot"(%0, %w) {spec = "k,kn->n"} : (tensor<8xf32>, tensor<8x8xf32>) -> tensor<8xf32>
    %1 = tensor.expand_shape %mixed [[0, 1]] output_shape [1, 8] : tensor<8xf32> into tensor<1x8xf32>
    %h_out = math.tanh %1 : tensor<1x8xf32>
    %y = lus.composite "softmax"(%h_out) {axis = 1 : i64} : (tensor<1x8xf32>) -> tensor<1x8xf32>
    %level = math.absf %x : tensor<1x8xf32>
    %s = arith.constant dense<5.000000e-03> : tensor<1x8xf32>
    %2 = arith.divf %level, %s : tensor<1x8xf32>
    %3 = math.roundeven %2 : tensor<1x8xf32>
    %4 = arith.constant dense<0.000000e+00> : tensor<1x8xf32>
    %5 = arith.addf %3, %4 : tensor<1x8xf32>
    %6 = arith.maximumf %5, %4 : tensor<1x8xf32>
    %7 = arith.constant dense<2.550000e+02> : tensor<1x8xf32>
    %8 = arith.minimumf %6, %7 : tensor<1x8xf32>
    %9 = arith.fptosi %8 : tensor<1x8xf32> to tensor<1x8xi32>
    %q = arith.trunci %9 : tensor<1x8xi32> to tensor<1x8xi8>
    lus.yield(%y : tensor<1x8xf32>, %q : tensor<1x8xi8>)
  }
}
