// stops: fault
// in x: 1 -2147483648
lus.node @main(%x: i32) -> (%y: i32) {
  %minus_one = arith.constant -1 : i32
  %y = arith.divsi %x, %minus_one : i32
  lus.yield(%y : i32)
}
