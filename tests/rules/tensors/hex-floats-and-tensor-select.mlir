// in x: [-5,7]
// out y: [-5,1]
// out m: [-5,7]
lus.node @main(%x: tensor<2xf32>) -> (%y: tensor<2xf32>, %m: tensor<2xf32>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %one = arith.constant dense<1.0> : tensor<2xf32>
  %over = arith.cmpf ogt, %x, %one : tensor<2xf32>
  %y = arith.select %over, %one, %x : tensor<2xi1>, tensor<2xf32>
  %m = arith.maximumf %x, %lowest : tensor<2xf32>
  lus.yield(%y : tensor<2xf32>, %m : tensor<2xf32>)
}
