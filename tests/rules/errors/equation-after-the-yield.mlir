// error: syntax
lus.node @main(%x: i32) -> (i32) {
  lus.yield(%y : i32)  // here
  %y = arith.addi %x, %x : i32
}
