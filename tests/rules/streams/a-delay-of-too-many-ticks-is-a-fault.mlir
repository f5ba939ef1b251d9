// stops: fault
// in n: 3 4294967297
lus.node @main(%n: i64) -> (%y: i64) {
  %y = lus.delay 3 %n %n by %n : i64
  lus.yield(%y : i64)
}
