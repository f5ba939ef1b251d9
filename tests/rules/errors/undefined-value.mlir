// error: undefined
lus.node @main(%x: i32) -> (i32) {
  %y = arith.addi %x, %typo : i32  // here
  lus.yield(%y : i32)
}
