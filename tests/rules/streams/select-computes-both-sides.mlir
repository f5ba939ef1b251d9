// stops: fault
// in d: 2 0
lus.node @main(%d: i32) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %is_zero = arith.cmpi eq, %d, %zero : i32
  %q = arith.divsi %d, %d : i32
  %y = arith.select %is_zero, %q, %d : i32
  lus.yield(%y : i32)
}
