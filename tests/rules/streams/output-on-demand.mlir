// signature main: (base, base) -> (base on %out)
// in x: 1 2 3 4 5
// in out: F T F F T
// out y: _ 3 _ _ 15
lus.node @main(%x: i32, %out: i1) -> (%y: i32)
    clock { lus.on_clock ((base, base) -> (base on %out)) } {
  %zero = arith.constant 0 : i32
  %before = lus.fby %zero %total : i32
  %total = arith.addi %before, %x : i32
  %y = lus.when %out %total : i32
  lus.yield(%y : i32)
}
