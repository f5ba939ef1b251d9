// error: syntax
lus.node @first(%x: i32) -> (i32) {  // here
  lus.yield(%x : i32)
lus.node @main(%x: i32) -> (i32) {  // here
  lus.yield(%x : i32)
}
