// error: clock-mismatch
lus.node @main(%x: i32, %out: i1) -> (%y: i32)
    clock { lus.on_clock ((base, base) -> (base on %out)) } {
  %y = lus.when not %out %x : i32  // here
  lus.yield(%y : i32)  // here
}
