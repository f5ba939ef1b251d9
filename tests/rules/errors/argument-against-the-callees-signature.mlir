// error: clock-mismatch
lus.node @hold(%c: i1, %x: i32) -> (i32)
    clock { lus.on_clock ((base, base on %c) -> (base)) }
lus.node @main(%ready: i1, %level: i32) -> (i32)
    clock { lus.on_clock ((base, base) -> (base)) } {
  %y = lus.instance @hold(%ready, %level) : (i1, i32) -> (i32)  // here
  lus.yield(%y : i32)
}
