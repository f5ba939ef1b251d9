// error: clock-escape
lus.node @main(%x: i32) -> (%y: i32, %wanted: i1) {
  %zero = arith.constant 0 : i32
  %wanted = lus.kperiodic "(01)"
  %y = lus.merge %wanted %x %zero : i32
  lus.yield(%y : i32, %wanted : i1)
}
