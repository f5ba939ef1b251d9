// in c: T F
// in x: 1 2
// out all: 10 11
// out some: 9 _
func.func @square(%a: i32) -> i32 {
  %b = arith.muli %a, %a : i32
  func.return %b : i32
}
lus.node @main(%c: i1, %x: i32) -> (%all: i32, %some: i32) {
  %three = arith.constant 3 : i32
  %nine = func.call @square(%three) : (i32) -> i32
  %all = arith.addi %x, %nine : i32
  %s = lus.when %c %x : i32
  %some = arith.muli %s, %nine : i32
  lus.yield(%all : i32, %some : i32)
}
