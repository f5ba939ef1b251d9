// error: undefined
lus.node @main(%x: i32) -> (%y: i32) {
  %next = arith.addi %x, %y : i32  // here
  lus.yield(%next : i32)
}
