// warning: uninitialized
// in x: 5 6 7
// out y: 5 0 5
lus.node @main(%x: i32) -> (%y: i32) {
  %p = lus.pre %x : i32
  %q = lus.pre %p : i32
  %y = lus.arrow %x %q : i32
  lus.yield(%y : i32)
}
