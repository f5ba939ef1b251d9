// error: type
lus.node @main(%c: tensor<i1>, %x: i32) -> () {
  %y = lus.when %c %x : i32  // here
  lus.yield()
}
