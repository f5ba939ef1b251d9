// in c: T T F T T
// in r: F F T F F
// out n: 0 1 _ 0 1
lus.node @delay(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %y = lus.fby %zero %x : i32
  lus.yield(%y : i32)
}
lus.node @main(%c: i1, %r: i1) -> (%n: i32)
    clock { lus.on_clock ((base, base) -> (base on %c)) } {
  %one = arith.constant 1 : i32
  %n = lus.instance @delay(%next) every %r : (i32) -> (i32)
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
