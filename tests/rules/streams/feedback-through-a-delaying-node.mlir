// in target: 8 8 8 8
// out position: 0 4 6 7
lus.node @plant(%push: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %at = lus.fby %zero %next : i32
  %next = arith.addi %at, %push : i32
  lus.yield(%at : i32)
}
lus.node @main(%target: i32) -> (%position: i32) {
  %two = arith.constant 2 : i32
  %position = lus.instance @plant(%push) : (i32) -> (i32)
  %error = arith.subi %target, %position : i32
  %push = arith.divsi %error, %two : i32
  lus.yield(%position : i32)
}
