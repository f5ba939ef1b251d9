// in x: [[1,0]] [[0,1]] [[0,0]]
// out h: [[1,0]] [[1,3]] [[10,14]]
lus.node @main(%x: tensor<1x2xf32>) -> (%h: tensor<1x2xf32>) {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %zero = arith.constant dense<0.0> : tensor<1x2xf32>
  %old = lus.fby %zero %h : tensor<1x2xf32>
  %h = linalg.matmul ins(%old, %w : tensor<1x2xf32>, tensor<2x2xf32>) outs(%x : tensor<1x2xf32>) -> tensor<1x2xf32>
  lus.yield(%h : tensor<1x2xf32>)
}
