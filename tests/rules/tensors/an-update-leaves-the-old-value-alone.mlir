// in x: 5 6
// out old: [0,0] [0,5]
// out new: [0,5] [0,6]
lus.node @main(%x: i32) -> (%old: tensor<2xi32>, %new: tensor<2xi32>) {
  %zero = arith.constant dense<0> : tensor<2xi32>
  %i = arith.constant 1 : index
  %old = lus.fby %zero %new : tensor<2xi32>
  %new = tensor.insert %x into %old[%i] : tensor<2xi32>
  lus.yield(%old : tensor<2xi32>, %new : tensor<2xi32>)
}
