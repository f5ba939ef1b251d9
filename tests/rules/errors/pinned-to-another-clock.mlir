// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %s = lus.when %c %x : i32
  %y = lus.on_clock (base) %s : i32  // here
  lus.yield(%y : i32)
}
