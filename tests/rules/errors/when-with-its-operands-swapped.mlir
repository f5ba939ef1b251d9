// error: type
lus.node @main(%c: i1, %x: f32) -> () {
  %y = lus.when %x %c : f32  // here
  lus.yield()
}
