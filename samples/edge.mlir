// Detects the rising edges of a signal, and numbers them.
//
//   lusc run samples/edge.mlir --input samples/data/edge.csv

lus.node @edge(%x: i1) -> (%rise: i1, %count: i32)
    clock { lus.on_clock ((base) -> (base, base on %rise)) } {
  %true = arith.constant true
  // A signal that starts high has not risen.
  %before = lus.fby %true %x : i1
  %was_low = arith.xori %before, %true : i1
  %rise = arith.andi %x, %was_low : i1

  // This counter is on the clock of its output, so it ticks on the edges only.
  %one = arith.constant 1 : i32
  %count = lus.fby %one %next : i32
  %next = arith.addi %count, %one : i32
  lus.yield(%rise : i1, %count : i32)
}
