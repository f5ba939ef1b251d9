// error: type
lus.node @main(%r: i32, %x: i32) -> (i32) {
  %y = lus.fby %x %x every %r : i32  // here
  lus.yield(%y : i32)
}
