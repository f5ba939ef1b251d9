// error: causality
lus.node @main() -> (i32) {
  %init = arith.constant dense<0> : tensor<2xi32>
  %first = arith.constant 0 : index
  %w = lus.window %init %oldest : (tensor<2xi32>, i32) -> tensor<2xi32>  // here
  %oldest = tensor.extract %w[%first] : tensor<2xi32>  // here
  lus.yield(%oldest : i32)
}
