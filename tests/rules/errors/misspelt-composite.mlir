// error: undefined
lus.node @main(%x: f32) -> (f32) {
  %y = lus.composite "sigmiod"(%x) : (f32) -> f32  // here
  lus.yield(%y : f32)
}
