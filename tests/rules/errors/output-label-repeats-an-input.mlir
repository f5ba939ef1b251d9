// error: bad-signature
lus.node @main(%x: i32) -> (%x: i32) {  // here
  lus.yield(%x : i32)
}
