// error: clock-mismatch
lus.node @main(%c: i1, %d: i1, %x: i32) -> () {
  %d_on_c = lus.when %c %d : i1
  %c_on_d = lus.when %d %c : i1
  %xc = lus.when %c %x : i32
  %xd = lus.when %d %x : i32
  %xcd = lus.when %d_on_c %xc : i32
  %xdc = lus.when %c_on_d %xd : i32
  %y = arith.addi %xcd, %xdc : i32  // here
  lus.yield()
}
