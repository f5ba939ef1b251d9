// in r: F F T F T T F
// out n: 0 1 0 1 0 0 1
lus.node @count() -> (i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last = lus.pre %n : i32
  %next = arith.addi %last, %one : i32
  %n = lus.arrow %zero %next : i32
  lus.yield(%n : i32)
}
lus.node @main(%r: i1) -> (%n: i32) {
  %n = lus.instance @count() every %r : () -> (i32)
  lus.yield(%n : i32)
}
