// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %d = arith.andi %c, %c : i1
  %a = lus.when %c %x : i32
  %b = lus.when %d %x : i32
  %y = arith.addi %a, %b : i32  // here
  lus.yield(%y : i32)
}
