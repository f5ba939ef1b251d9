// error: syntax
// error: clock-mismatch
lus.node @main(%c: i1, %x: f32, %n: i32) -> () {
  %a, %b = lus.when %c %x %n : f32  // here
  %s = lus.when %c %n : i32
  %d, %e = lus.when %c %x %s : f32, i32  // here
  lus.yield()
}
