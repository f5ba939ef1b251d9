// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %t = lus.when %c %x : i32
  %f = lus.when not %c %x : i32
  %y = lus.merge %c %f %t : i32  // here
  lus.yield(%y : i32)
}
