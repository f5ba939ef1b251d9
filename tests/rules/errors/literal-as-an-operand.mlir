// error: syntax
lus.node @main(%x: i32) -> (i32) {
  %y = lus.fby 0 %x : i32  // here
  lus.yield(%y : i32)
}
