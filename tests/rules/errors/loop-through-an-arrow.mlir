// error: causality
lus.node @main(%x: i32) -> (i32) {
  %n = lus.arrow %x %next : i32  // here
  %next = arith.addi %n, %x : i32  // here
  lus.yield(%n : i32)
}
