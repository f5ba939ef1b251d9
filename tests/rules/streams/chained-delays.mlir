// in x: 7 8 9 10
// out out0: 1 2 7 8
lus.node @main(%x: i32) -> (i32) {
  %a = lus.fby %one %b : i32
  %b = lus.fby %two %x : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  lus.yield(%a : i32)
}
