// %twice is a stream although, once @layer is inlined, its operands are static.
// in x: [1,2,3]
// out y: [7,8,9]
// out z: [6,6,6]
lus.node @layer(%v: tensor<3xf32>, %bias: tensor<3xf32>) -> (tensor<3xf32>) {
  %w = arith.constant dense<1.0> : tensor<3x3xf32>
  %twice = arith.addf %v, %v : tensor<3xf32>
  %y = linalg.vecmat ins(%twice, %w : tensor<3xf32>, tensor<3x3xf32>) outs(%bias : tensor<3xf32>) -> tensor<3xf32>
  lus.yield(%y : tensor<3xf32>)
}
lus.node @main(%x: tensor<3xf32>) -> (%y: tensor<3xf32>, %z: tensor<3xf32>) {
  %ones = arith.constant dense<1.0> : tensor<3xf32>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %half = arith.constant dense<0.5> : tensor<3xf32>
  %y = lus.instance @layer(%ones, %x) : (tensor<3xf32>, tensor<3xf32>) -> (tensor<3xf32>)
  %scaled = arith.mulf %x, %half : tensor<3xf32>
  %z = lus.instance @layer(%scaled, %zeros) : (tensor<3xf32>, tensor<3xf32>) -> (tensor<3xf32>)
  lus.yield(%y : tensor<3xf32>, %z : tensor<3xf32>)
}
