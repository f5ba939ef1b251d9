// error: clock-escape
lus.node @half(%x: i32) -> (i32) {
  %c = lus.kperiodic "(01)"
  %y = lus.when %c %x : i32
  lus.yield(%y : i32)
}
lus.node @main(%x: i32) -> () {
  %y = lus.instance @half(%x) : (i32) -> (i32)  // here
  lus.yield()
}
