// in x: 1 2 3 4
// out old: [0,0] [0,1] [1,2] [2,3]
lus.node @main(%x: i32) -> (%old: tensor<2xi32>) {
  %init = arith.constant dense<0> : tensor<2xi32>
  %w = lus.window %init %x : (tensor<2xi32>, i32) -> tensor<2xi32>
  %old = lus.fby %init %w : tensor<2xi32>
  lus.yield(%old : tensor<2xi32>)
}
