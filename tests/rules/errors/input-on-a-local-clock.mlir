// error: clock-escape
lus.node @main(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %c = lus.kperiodic "(01)"
  %y = lus.merge %c %x %zero : i32
  lus.yield(%y : i32)
}
