// stops: fault
// in i: 1 2
lus.node @main(%i: index) -> (%y: i32) {
  %table = arith.constant dense<[4, 5]> : tensor<2xi32>
  %y = tensor.extract %table[%i] : tensor<2xi32>
  lus.yield(%y : i32)
}
