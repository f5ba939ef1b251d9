// Counts cycles: 0, 1, 2, …
//
//   lusc run samples/counter.mlir --cycles 5

lus.node @counter() -> (%n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  // Equations come in any order. %n is 0 at first, and then the %next of the cycle before.
  %n = lus.fby %zero %next : i32
  %next = arith.addi %n, %one : i32
  lus.yield(%n : i32)
}
