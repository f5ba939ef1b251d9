// error: syntax
lus.node @main() -> (tensor<4xf32>) {
  %y = arith.constant 0.0 : tensor<4xf32>  // here
  lus.yield(%y : tensor<4xf32>)
}
