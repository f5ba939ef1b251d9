// in c: T F T
// in x: 1 1 1
// out before: 1 _ 2
// out after: 1 _ 3
lus.node @main(%c: i1, %x: i32) -> (%before: i32, %after: i32) {
  %s = lus.when %c %x : i32
  %before = lus.instance @sum(%s) : (i32) -> i32
  %t = lus.instance inline @sum(%x) : (i32) -> (i32)
  %after = lus.when %c %t : i32
  lus.yield(%before : i32, %after : i32)
}
lus.node @sum(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %old = lus.fby %zero %new : i32
  %new = arith.addi %old, %x : i32
  lus.yield(%new : i32)
}
