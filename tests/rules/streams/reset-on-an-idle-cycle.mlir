// The reset reaches a nested instance, and is kept although %c is false just then.
// in c: T T T F F T T T T
// in r: F F F T F F F T F
// out n: 0 1 2 _ _ 0 1 0 1
lus.node @count() -> (i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = lus.fby %zero %next : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
lus.node @outer() -> (i32) {
  %n = lus.instance @count() : () -> (i32)
  lus.yield(%n : i32)
}
lus.node @main(%c: i1, %r: i1) -> (%n: i32)
    clock { lus.on_clock ((base, base) -> (base on %c)) } {
  %n = lus.instance @outer() every %r : () -> (i32)
  lus.yield(%n : i32)
}
