// error: undefined
lus.node @lowpass(%x: f32) -> (f32)
lus.node @main(%x: f32) -> (f32) {
  %y = lus.instance @low_pass(%x) : (f32) -> (f32)  // here
  lus.yield(%y : f32)
}
