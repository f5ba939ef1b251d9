// error: type
lus.node @mix(%a: f32, %b: f32) -> (f32)
lus.node @main(%x: f32) -> (f32) {
  %y = lus.instance @mix(%x) : (f32) -> (f32)  // here
  lus.yield(%y : f32)
}
