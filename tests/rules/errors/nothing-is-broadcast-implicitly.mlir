// error: type
lus.node @main(%gain: f32, %x: tensor<4xf32>) -> (tensor<4xf32>) {
  %y = arith.mulf %x, %gain : tensor<4xf32>  // here
  lus.yield(%y : tensor<4xf32>)
}
