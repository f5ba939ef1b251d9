// error: causality
lus.node @opaque(%x: i32) -> (i32)
lus.node @main() -> (i32) {
  %y = lus.instance @opaque(%y) : (i32) -> (i32)  // here
  lus.yield(%y : i32)
}
