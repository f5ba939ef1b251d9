// Only the instance's clock ties %third down.
// in c: T F T F T F T F T F T
// out n: 0 _ 1 _ 0 _ 1 _ 2 _ 0
lus.node @wrap() -> (i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %third = lus.kperiodic "(001)"
  %n = lus.fby %zero %next every %third : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
lus.node @main(%c: i1) -> (%n: i32)
    clock { lus.on_clock ((base) -> (base on %c)) } {
  %n = lus.instance inline @wrap() : () -> (i32)
  lus.yield(%n : i32)
}
