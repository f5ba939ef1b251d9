// error: syntax
lus.node @main(%x: f32) -> (f32) {
  %y = arith.addf %x, %x : f32, f32  // here
  lus.yield(%y : f32)
}
