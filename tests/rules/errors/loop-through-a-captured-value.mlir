// error: causality
lus.node @main(%c: i1, %x: i32) -> (i32) {
  %y = scf.if %c -> (i32) {  // here
    scf.yield %y : i32  // here
  } else {
    scf.yield %x : i32
  }
  lus.yield(%y : i32)
}
