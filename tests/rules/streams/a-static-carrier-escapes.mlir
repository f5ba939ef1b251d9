// warning: clock-escape
// in x: 1 2
// out y: 1 2
lus.node @main(%x: i32) -> (%y: i32, %always: i1) {
  %always = arith.constant true
  %y = lus.when %always %x : i32
  lus.yield(%y : i32, %always : i1)
}
