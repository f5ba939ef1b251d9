// in init: [1,2,3] [4,5,6] [7,8,9]
// in x: 10 20 30
// in r: F F T
// out w: [2,3,10] [3,10,20] [8,9,30]
lus.node @main(%init: tensor<3xi32>, %x: i32, %r: i1) -> (%w: tensor<3xi32>) {
  %w = lus.window %init %x every %r : (tensor<3xi32>, i32) -> tensor<3xi32>
  lus.yield(%w : tensor<3xi32>)
}
