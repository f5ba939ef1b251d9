// error: clock-mismatch
lus.node @main(%c: i1, %x: tensor<4xf32>) -> (tensor<4xf32>) {
  %s = lus.when %c %x : tensor<4xf32>
  %y = "acme.add"(%s, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>  // here
  lus.yield(%y : tensor<4xf32>)
}
