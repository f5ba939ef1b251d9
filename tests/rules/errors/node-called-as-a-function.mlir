// error: type
lus.node @filter(%x: f32) -> (f32)
lus.node @main(%x: f32) -> (f32) {
  %y = func.call @filter(%x) : (f32) -> f32  // here
  lus.yield(%y : f32)
}
