// in x: 1 2 3 4 5 6 7
// in r: F F F F F T F
// out w: [-2,-1,1] [-1,1,2] [1,2,3] [2,3,4] [3,4,5] [-2,-1,6] [-1,6,7]
lus.node @main(%x: i32, %r: i1) -> (%w: tensor<3xi32>) {
  %init = arith.constant dense<[-3, -2, -1]> : tensor<3xi32>
  %w = lus.window %init %x every %r : (tensor<3xi32>, i32) -> tensor<3xi32>
  lus.yield(%w : tensor<3xi32>)
}
