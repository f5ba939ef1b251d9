// error: syntax
lus.node @main(%x: i32) -> (i32) {
  func.return %x : i32  // here
}
