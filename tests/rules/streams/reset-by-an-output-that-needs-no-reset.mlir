// in x: 1 2 -1 3
// out total: 1 3 -1 2
lus.node @sum_and_sign(%x: i32) -> (i32, i1) {
  %zero = arith.constant 0 : i32
  %old = lus.fby %zero %new : i32
  %new = arith.addi %old, %x : i32
  %negative = arith.cmpi slt, %x, %zero : i32
  lus.yield(%new : i32, %negative : i1)
}
lus.node @main(%x: i32) -> (%total: i32) {
  %total, %negative = lus.instance @sum_and_sign(%x) every %negative : (i32) -> (i32, i1)
  lus.yield(%total : i32)
}
