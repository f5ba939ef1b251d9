// error: syntax
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %y = arith.addi %x, %x : i32
  }
  %z = arith.addi %y, %x : i32
  lus.yield(%z : i32)  // here
}
