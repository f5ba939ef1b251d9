// in x: [0,1,-1000,1000]
// out s: [0.5,0.7310586,0,1]
// out t: [0,0.7615942,-1,1]
lus.node @main(%x: tensor<4xf32>) -> (%s: tensor<4xf32>, %t: tensor<4xf32>) {
  %s = lus.composite "sigmoid"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %t = math.tanh %x : tensor<4xf32>
  lus.yield(%s : tensor<4xf32>, %t : tensor<4xf32>)
}
