// error: syntax
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %y = scf.if %c -> (i32) {
    %old = lus.fby %x %x : i32  // here
    scf.yield %old : i32
  } else {
    scf.yield %x : i32
  }
  lus.yield(%y : i32)
}
