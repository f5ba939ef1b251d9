// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> () {
  %one = arith.constant 1 : i32
  %late = lus.fby %one %one : i32
  %s = lus.when %c %x : i32
  %a = arith.addi %x, %late : i32
  %b = arith.addi %s, %late : i32  // here
  lus.yield()
}
