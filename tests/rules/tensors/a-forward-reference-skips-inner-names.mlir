// in x: 1 2
// out y: 9 20
lus.node @main(%x: i32) -> (%y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y = arith.addi %v, %sum : i32
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%v = %x) -> (i32) {
    %twice = arith.addi %v, %v : i32
    scf.yield %twice : i32
  }
  %v = arith.muli %x, %x : i32
  lus.yield(%y : i32)
}
