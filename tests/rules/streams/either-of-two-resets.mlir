// in r: F F T F F F
// in s: F F F F T F
// out n: 0 1 0 1 0 1
lus.node @main(%r: i1, %s: i1) -> (%n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = lus.fby %zero %next every %r, %s : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
