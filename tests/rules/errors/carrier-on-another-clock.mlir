// error: clock-mismatch
lus.node @main(%c: i1, %d: i1, %x: i32) -> (i32)
    clock { lus.on_clock ((base, base, base) -> (base on %c)) } {
  %s = lus.when %c %x : i32
  %t = lus.when %d %s : i32  // here
  lus.yield(%s : i32)
}
