// error: syntax
lus.node @main(%x: i32) -> (i32) {
  %y = addi %x, %x : i32  // here
  lus.yield(%y : i32)
}
