// error: recursion
lus.node @f(%x: i32) -> (i32) {
  %y = lus.instance @g(%x) : (i32) -> (i32)  // here
  lus.yield(%y : i32)
}
lus.node @g(%x: i32) -> (i32) {
  %y = lus.instance @f(%x) : (i32) -> (i32)  // here
  lus.yield(%y : i32)
}
