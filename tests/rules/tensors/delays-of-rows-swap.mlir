// in x: [1,2] [0,0] [0,0] [0,0] [0,0] [0,0] [0,0]
// out a: [0,0] [0,0] [1,2] [0,0] [0,0] [0,0] [0,0]
// out b: [0,0] [0,0] [0,0] [0,0] [0,0] [1,2] [0,0]
lus.node @main(%x: tensor<2xf32>) -> (%a: tensor<2xf32>, %b: tensor<2xf32>) {
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %a = lus.delay 2 %zero %both : tensor<2xf32>
  %b = lus.delay 3 %zero %a : tensor<2xf32>
  %both = arith.addf %x, %b : tensor<2xf32>
  lus.yield(%a : tensor<2xf32>, %b : tensor<2xf32>)
}
