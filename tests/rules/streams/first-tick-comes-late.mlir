// in c: F F T F T T
// in x: 10 11 12 13 14 15
// out y: _ _ 144 _ 12 14
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %s = lus.when %c %x : i32
  %init = arith.muli %s, %s : i32
  %y = lus.fby %init %s : i32
  lus.yield(%y : i32)
}
