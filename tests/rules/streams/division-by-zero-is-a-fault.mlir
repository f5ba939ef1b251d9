// stops: fault
// in d: 2 0 3
lus.node @main(%d: i32) -> (%y: i32) {
  %six = arith.constant 6 : i32
  %y = arith.divsi %six, %d : i32
  lus.yield(%y : i32)
}
