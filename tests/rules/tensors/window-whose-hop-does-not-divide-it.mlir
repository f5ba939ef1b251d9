// in x: [1,2] [3,4] [5,6] [7,8] [9,10]
// out w: [0,0,0,1,2] [0,1,2,3,4] [2,3,4,5,6] [4,5,6,7,8] [6,7,8,9,10]
lus.node @main(%x: tensor<2xi32>) -> (%w: tensor<5xi32>) {
  %init = arith.constant dense<0> : tensor<5xi32>
  %w = lus.window %init %x : (tensor<5xi32>, tensor<2xi32>) -> tensor<5xi32>
  lus.yield(%w : tensor<5xi32>)
}
