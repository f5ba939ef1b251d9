// in int: 2147483647 -4
// in state: 1 1
// out a.b: -2147483645 0
lus.node @main(%int: i32, %state: i32) -> (%a.b: i32) {
  %0 = arith.constant -3 : i32
  %x_1 = arith.subi %int, %0 : i32
  %x = arith.addi %x_1, %state : i32
  lus.yield(%x : i32)
}
