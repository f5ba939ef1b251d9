// in m: 1 4294967297 -4294967295 1
// out n: 0 _ _ 1
lus.node @main(%m: i64) -> (%n: i32) clock { lus.on_clock ((base) -> (base on %m = 1)) } {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = lus.fby %zero %next : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
