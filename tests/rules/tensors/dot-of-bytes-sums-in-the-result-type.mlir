// in x: [-128,127]
// out y: 32513
lus.node @main(%x: tensor<2xi8>) -> (%y: i32) {
  %y = lus.composite "dot"(%x, %x) {spec = "k,k->"} : (tensor<2xi8>, tensor<2xi8>) -> i32
  lus.yield(%y : i32)
}
