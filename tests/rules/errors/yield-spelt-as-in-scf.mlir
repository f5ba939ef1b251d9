// error: syntax
lus.node @main(%x: i32) -> (i32) {
  lus.yield %x : i32  // here
}
