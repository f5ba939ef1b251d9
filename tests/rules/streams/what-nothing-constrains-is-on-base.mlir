// signature main: (base) -> (base, base)
// in unused: 1 2
// out word: F T
// out seven: 7 7
lus.node @main(%unused: i32) -> (%word: i1, %seven: i32) {
  %word = lus.kperiodic "(01)"
  %seven = arith.constant 7 : i32
  lus.yield(%word : i1, %seven : i32)
}
