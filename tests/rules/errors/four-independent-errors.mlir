// error: clock-mismatch
// error: clock-mismatch
// error: clock-mismatch
// error: causality
lus.node @mixer(%on: i1, %solo: i1, %dry: f32, %gain: f32) -> (f32, f32, f32) {
  %wet = lus.when %on %dry : f32
  %sum = arith.addf %wet, %dry : f32  // here
  %louder = arith.mulf %sum, %gain : f32
  %lead = lus.when %solo %gain : f32
  %both = lus.merge %solo %lead %lead : f32  // here
  %off = lus.when not %on %gain : f32
  %late = lus.fby %off %wet : f32  // here
  lus.yield(%louder : f32, %both : f32, %late : f32)
}
lus.node @echo(%x: f32) -> (f32) {
  %y = arith.addf %x, %back : f32  // here
  %back = arith.mulf %y, %x : f32  // here
  lus.yield(%y : f32)
}
