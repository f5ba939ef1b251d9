// error: unsupported
lus.node @main(%x: tensor<2xf32>) -> (f32) {
  %y = lus.composite "dot"(%x, %x) {spec = "k,k->", algorithm = "f8_f8_f32"} : (tensor<2xf32>, tensor<2xf32>) -> f32  // here
  lus.yield(%y : f32)
}
