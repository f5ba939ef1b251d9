// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32)
    clock { lus.on_clock ((base, base) -> (base)) } {
  %zero = arith.constant 0 : i32
  %y = lus.current %c %zero %x : i32  // here
  lus.yield(%y : i32)
}
