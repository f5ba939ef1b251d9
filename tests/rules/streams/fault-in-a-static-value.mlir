// stops: fault
// in c: F
lus.node @main(%c: i1) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %bad = arith.divsi %zero, %zero : i32
  %y = lus.when %c %bad : i32
  lus.yield(%y : i32)
}
