// out a: [1,2] [3,4] [1,2]
// out b: [3,4] [1,2] [3,4]
lus.node @main() -> (%a: tensor<2xi32>, %b: tensor<2xi32>) {
  %a0 = arith.constant dense<[1, 2]> : tensor<2xi32>
  %b0 = arith.constant dense<[3, 4]> : tensor<2xi32>
  %a = lus.fby %a0 %b : tensor<2xi32>
  %b = lus.fby %b0 %a : tensor<2xi32>
  lus.yield(%a : tensor<2xi32>, %b : tensor<2xi32>)
}
