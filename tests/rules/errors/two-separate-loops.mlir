// error: causality
// error: causality
lus.node @main(%x: i32) -> (i32) {
  %a = arith.addi %x, %a : i32  // here
  %b = arith.addi %a, %c : i32  // here
  %c = arith.muli %b, %x : i32  // here
  lus.yield(%c : i32)
}
