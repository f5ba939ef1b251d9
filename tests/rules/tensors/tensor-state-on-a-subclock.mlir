// in c: T F T T
// in x: [1,2,3] [4,5,6] [7,8,9] [0,0,0]
// out y: [0,0,0] [0,0,0] [1,2,3] [7,8,9]
lus.node @main(%c: i1, %x: tensor<3xf32>) -> (%y: tensor<3xf32>) {
  %zero = arith.constant dense<0.0> : tensor<3xf32>
  %s = lus.when %c %x : tensor<3xf32>
  %d = lus.fby %zero %s : tensor<3xf32>
  %y = lus.current %c %zero %d : tensor<3xf32>
  lus.yield(%y : tensor<3xf32>)
}
