// error: undefined
lus.node @main(%level: f32) -> (f32) {
  %y = arith.mulf %levle, %levle : f32  // here
  lus.yield(%y : f32)
}
