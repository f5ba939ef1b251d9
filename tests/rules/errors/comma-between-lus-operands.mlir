// error: syntax
lus.node @main(%a: i32, %b: i32) -> (i32) {
  %y = lus.fby %a, %b : i32  // here
  lus.yield(%y : i32)
}
