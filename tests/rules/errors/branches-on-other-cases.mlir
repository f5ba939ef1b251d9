// error: clock-mismatch
// error: clock-mismatch
lus.node @main(%m: i32, %x: f32) -> () {
  %a = lus.when %m = 0 %x : f32
  %b = lus.when %m = 1 %x : f32
  %y = lus.merge %m (0 -> %a) (2 -> %b) : f32  // here
  %z = arith.addf %a, %b : f32  // here
  lus.yield()
}
