// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %double = arith.addi %x, %x : i32
  %y = lus.merge %c %double %x : i32  // here
  lus.yield(%y : i32)
}
