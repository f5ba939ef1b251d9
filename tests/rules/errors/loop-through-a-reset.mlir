// error: causality
lus.node @main(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %y = lus.fby %zero %x every %big : i32  // here
  %big = arith.cmpi sgt, %y, %x : i32  // here
  lus.yield(%y : i32)
}
