// error: recursion
lus.node @main(%x: i32) -> (i32) {
  %y = lus.instance @main(%x) : (i32) -> (i32)  // here
  lus.yield(%y : i32)
}
