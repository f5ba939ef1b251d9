// error: type
// error: type
// error: type
// error: type
// error: syntax
// error: undefined
lus.node @main(%m: i8, %c: i1, %x: f32) -> () {
  %a = lus.when %m = 128 %x : f32  // here
  %b = lus.when %c = 1 %x : f32  // here
  %d = lus.when %x = 1 %x : f32  // here
  %e = lus.merge %m (0 -> %x) (0 -> %x) : f32  // here
  %f = lus.when not %m = 1 %x : f32  // here
  %g = lus.when %mode = 1 %x : f32  // here
  lus.yield()
}
