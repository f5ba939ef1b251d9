// error: type
lus.node @main(%x: tensor<5xf32>) -> (tensor<4xf32>) {
  %init = arith.constant dense<0.0> : tensor<4xf32>
  %w = lus.window %init %x : (tensor<4xf32>, tensor<5xf32>) -> tensor<4xf32>  // here
  lus.yield(%w : tensor<4xf32>)
}
