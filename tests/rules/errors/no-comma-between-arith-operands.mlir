// error: syntax
lus.node @main(%a: i32, %b: i32) -> (i32) {
  %y = arith.addi %a %b : i32  // here
  lus.yield(%y : i32)
}
