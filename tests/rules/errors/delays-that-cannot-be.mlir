// error: type
// error: limit
// error: type
// error: causality
lus.node @main(%x: f32, %n: i32) -> () {
  %a = lus.delay 0 %x %x : f32  // here
  %b = lus.delay 3000000000 %x %x : f32  // here
  %c = lus.delay 4 %x %x by %x : f32  // here
  %d = lus.delay 4 %n %n by %d : i32  // here
  lus.yield()
}
