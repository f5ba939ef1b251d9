// in x: 1 2
// out y: 4 16
lus.node @both(%a: i32, %b: i32) -> (i32, i32) {
  %double = arith.addi %a, %a : i32
  %square = arith.muli %b, %b : i32
  lus.yield(%double : i32, %square : i32)
}
lus.node @outer(%a: i32, %b: i32) -> (i32, i32) {
  %p, %q = lus.instance @both(%a, %b) : (i32, i32) -> (i32, i32)
  lus.yield(%p : i32, %q : i32)
}
lus.node @main(%x: i32) -> (%y: i32) {
  %double, %y = lus.instance @outer(%x, %double) : (i32, i32) -> (i32, i32)
  lus.yield(%y : i32)
}
