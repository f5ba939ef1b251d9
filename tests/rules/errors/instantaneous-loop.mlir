// error: causality
lus.node @main(%x: i32) -> (i32) {
  %a = arith.addi %x, %b : i32  // here
  %b = arith.addi %x, %a : i32  // here
  lus.yield(%a : i32)
}
