// error: clock-mismatch
lus.node @main(%x: i32) -> () {
  %c = lus.kperiodic "(01)"
  %d = lus.kperiodic "(01)"
  %a = lus.when %c %x : i32
  %b = lus.when %d %x : i32
  %y = arith.addi %a, %b : i32  // here
  lus.yield()
}
