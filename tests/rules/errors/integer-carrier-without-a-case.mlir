// error: type
lus.node @main(%m: i32, %x: f32) -> () {
  %y = lus.when %m %x : f32  // here
  lus.yield()
}
