// error: syntax
// error: syntax
// error: syntax
// error: syntax
// error: syntax
// error: syntax
lus.node @main(%c: i1, %x: f32) -> (f32) {
  %b = %a + %x  // here
  %g = arith.addf %b, %x : f32
  /* twice */ %a = arith.addf %x, %x : f32  // here
  %d = arith.mulf %b, %a : f32;  // here
  %e = arith.mulf %d, %b : float  // here
  %f = lus.when !%c %e : f32  // here
  %y = lus.fby %f %f : f32 every %c  // here
  lus.yield(%y : f32)
}
