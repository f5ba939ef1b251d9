// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %y = lus.fby %x %s : i32  // here
  %s = lus.when %c %y : i32  // here
  lus.yield(%y : i32)
}
