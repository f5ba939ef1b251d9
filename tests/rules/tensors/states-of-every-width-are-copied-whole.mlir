// in n: [1,2,-3] [4,5,6]
// in d: [0.5,1.5,2.5] [3,4,5]
// out n1: [1,2,-3] [1,2,-3]
// out d2: [0.5,1.5,2.5] [0.5,1.5,2.5]
lus.node @main(%n: tensor<3xi8>, %d: tensor<3xf64>) -> (%n1: tensor<3xi8>, %d2: tensor<3xf64>) {
  %n1 = lus.fby %n %n : tensor<3xi8>
  %d1 = lus.fby %d %d : tensor<3xf64>
  %d2 = lus.fby %d1 %d1 : tensor<3xf64>
  lus.yield(%n1 : tensor<3xi8>, %d2 : tensor<3xf64>)
}
