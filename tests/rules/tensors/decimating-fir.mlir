// in x: 1 2 3 4 5 6
// out tick: F T F T F T
// out y: _ 210 _ 432 _ 654
lus.node @main(%x: f32) -> (%tick: i1, %y: f32) {
  %init = arith.constant dense<0.0> : tensor<3xf32>
  %taps = arith.constant dense<[1.0, 10.0, 100.0]> : tensor<3xf32>
  %tick = lus.kperiodic "(01)"
  %w = lus.window %init %x : (tensor<3xf32>, f32) -> tensor<3xf32>
  %s = lus.when %tick %w : tensor<3xf32>
  %y = lus.composite "dot"(%s, %taps) {spec = "k,k->"} : (tensor<3xf32>, tensor<3xf32>) -> f32
  lus.yield(%tick : i1, %y : f32)
}
