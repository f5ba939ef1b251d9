// out a: 1 2 1 2
// out b: 2 1 2 1
// out same: 1 1 1 1
lus.node @main() -> (%a: i32, %b: i32, %same: i32) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %a = lus.fby %one %b : i32
  %b = lus.fby %two %a : i32
  %same = lus.fby %one %same : i32
  lus.yield(%a : i32, %b : i32, %same : i32)
}
