// error: causality
lus.node @delay(%x: i32) -> (i32) {
  %y = lus.fby %x %x : i32
  lus.yield(%y : i32)
}
lus.node @main(%x: i32) -> (i32) {
  %y = lus.instance @delay(%x) every %big : (i32) -> (i32)  // here
  %big = arith.cmpi sgt, %y, %x : i32  // here
  lus.yield(%y : i32)
}
