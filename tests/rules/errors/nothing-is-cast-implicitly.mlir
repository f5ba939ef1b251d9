// error: type
lus.node @main(%n: i32, %x: f32) -> (f32) {
  %y = arith.mulf %n, %x : f32  // here
  lus.yield(%y : f32)
}
