// in c: T T F F T
// in r: F T _ _ F
// out n: 0 0 1 2 3
lus.node @main(%c: i1, %r: i1) -> (%n: i32)
    clock { lus.on_clock ((base, base on %c) -> (base)) } {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = lus.fby %zero %next every %r : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
