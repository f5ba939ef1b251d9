// in x: 3
// out y: 9
func.func @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  func.return %y : f32
}
lus.node @main(%x: f32) -> (%y: f32) {
  %y = lus.composite "acme.square"(%x) decomposition @square {version = 1} : (f32) -> f32
  lus.yield(%y : f32)
}
