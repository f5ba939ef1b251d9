// error: syntax
lus.node @main(%x: i32) -> (i32) {
  %y = lus.fby %x %x  // here
  lus.yield(%y : i32)
}
