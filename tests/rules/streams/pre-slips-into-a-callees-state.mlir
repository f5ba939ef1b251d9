// warning: uninitialized
// in x: 5 6 7
// out y: -1 0 5
lus.node @delay(%x: i32) -> (i32) {
  %none = arith.constant -1 : i32
  %y = lus.fby %none %x : i32
  lus.yield(%y : i32)
}
lus.node @main(%x: i32) -> (%y: i32) {
  %none = arith.constant -1 : i32
  %p = lus.pre %x : i32
  %d = lus.instance @delay(%p) : (i32) -> (i32)
  %y = lus.arrow %none %d : i32
  lus.yield(%y : i32)
}
