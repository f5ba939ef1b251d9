// warning: clock-escape
// in x: 1 2 3 4
// out y: _ 2 _ 4
lus.node @main(%x: i32) -> (%y: i32) {
  %second = lus.kperiodic "(01)"
  %y = lus.when %second %x : i32
  lus.yield(%y : i32)
}
