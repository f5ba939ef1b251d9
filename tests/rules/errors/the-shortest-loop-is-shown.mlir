// error: causality
lus.node @main(%x: i32) -> (i32) {
  %a = arith.addi %d, %b : i32  // here
  %b = arith.addi %x, %a : i32  // here
  %c = arith.addi %x, %b : i32
  %d = arith.addi %x, %c : i32
  lus.yield(%d : i32)
}
