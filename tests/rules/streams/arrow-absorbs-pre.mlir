// in x: 5 7 4
// out delta: 0 2 -3
lus.node @main(%x: i32) -> (%delta: i32) {
  %zero = arith.constant 0 : i32
  %last = lus.pre %x : i32
  %d = arith.subi %x, %last : i32
  %delta = lus.arrow %zero %d : i32
  lus.yield(%delta : i32)
}
