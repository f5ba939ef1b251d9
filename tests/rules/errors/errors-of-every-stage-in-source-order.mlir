// error: causality
// error: clock-mismatch
// error: undefined
// error: syntax
lus.node @a(%x: i32) -> (i32) {
  %y = arith.addi %x, %y : i32  // here
  lus.yield(%y : i32)
}
lus.node @b(%c: i1, %x: i32) -> (i32) {
  %s = lus.when %c %x : i32
  %y = arith.addi %s, %x : i32  // here
  lus.yield(%y : i32)
}
lus.node @c(%x: i32) -> (i32) {
  %y = arith.addi %x, %z : i32  // here
  lus.yield(%y : i32)
}
lus.node @d(%x: i32) -> (i32) {
  %y = lus.fby %x, %x : i32  // here
  lus.yield(%y : i32)
}
