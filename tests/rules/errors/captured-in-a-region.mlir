// error: clock-mismatch
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %s = lus.when %c %x : i32
  %y = scf.if %c -> (i32) {  // here
    scf.yield %s : i32  // here
  } else {
    scf.yield %x : i32  // here
  }
  lus.yield(%y : i32)
}
