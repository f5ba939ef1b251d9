// in go: F T T F T
// out mode: 0 0 1 2 0
lus.node @main(%go: i1) -> (%mode: i16) {
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %two = arith.constant 2 : i16
  %waiting = lus.when %mode = 0 %go : i1
  %first = arith.select %waiting, %one, %zero : i16
  %next = lus.merge %mode (0 -> %first) (1 -> %two) (2 -> %zero) : i16
  %mode = lus.fby %zero %next : i16
  lus.yield(%mode : i16)
}
