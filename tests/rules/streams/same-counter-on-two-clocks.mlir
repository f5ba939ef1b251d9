// One constant serves both clocks, and the two counters stay apart.
// in c: T F T F T
// out all: 0 1 2 3 4
// out some: 0 _ 1 _ 2
lus.node @main(%c: i1) -> (%all: i32, %some: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = lus.fby %zero %a1 : i32
  %a1 = arith.addi %a, %one : i32
  %b = lus.fby %zero %b1 : i32
  %b1 = arith.addi %b, %one : i32
  %some = lus.on_clock (base on %c) %b : i32
  lus.yield(%a : i32, %some : i32)
}
