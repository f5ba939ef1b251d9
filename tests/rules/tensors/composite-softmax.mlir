// in x: [[1000,1000],[0,1]]
// out y: [[0.5,0.5],[0.2689414,0.7310586]]
lus.node @main(%x: tensor<2x2xf32>) -> (%y: tensor<2x2xf32>) {
  %y = lus.composite "softmax"(%x) {axis = 1} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  lus.yield(%y : tensor<2x2xf32>)
}
