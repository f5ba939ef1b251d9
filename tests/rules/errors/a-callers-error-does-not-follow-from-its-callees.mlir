// error: clock-mismatch
lus.node @bad(%c: i1, %x: i32) -> (i32) {
  %s = lus.when %c %x : i32
  %y = arith.addi %s, %x : i32  // here
  lus.yield(%y : i32)
}
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %y = lus.instance @bad(%c, %x) : (i1, i32) -> (i32)
  %z = arith.addi %y, %x : i32
  lus.yield(%z : i32)
}
