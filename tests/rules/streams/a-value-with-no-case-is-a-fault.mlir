// stops: fault
// in m: 0 2 1
lus.node @main(%m: i32) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %between = lus.when %m = 1 %m : i32
  %y = lus.merge %m (0 -> %zero) (2 -> %zero) : i32
  lus.yield(%y : i32)
}
