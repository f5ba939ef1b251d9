// error: causality
lus.node @main(%x: i32) -> (i32) {
  %y = lus.fby %y %x : i32  // here
  lus.yield(%y : i32)
}
