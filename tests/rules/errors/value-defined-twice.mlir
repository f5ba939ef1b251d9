// error: syntax
lus.node @main(%x: i32) -> (i32) {
  %y = arith.addi %x, %x : i32
  %y = arith.muli %y, %x : i32  // here
  lus.yield(%y : i32)
}
