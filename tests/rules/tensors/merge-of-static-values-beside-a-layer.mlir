// The layer is worth stepping in blocks, and the merge has nothing but static operands.
// in x: [1,2,3]
// out y: [6,6,6]
// out picked: 1
lus.node @main(%x: tensor<3xf32>) -> (%y: tensor<3xf32>, %picked: i32) {
  %w = arith.constant dense<1.0> : tensor<3x3xf32>
  %y = lus.composite "dot"(%x, %w) {spec = "k,kn->n"} : (tensor<3xf32>, tensor<3x3xf32>) -> tensor<3xf32>
  %true = arith.constant true
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %picked = lus.merge %true %one %two : i32
  %unused = lus.when %true %one : i32
  lus.yield(%y : tensor<3xf32>, %picked : i32)
}
