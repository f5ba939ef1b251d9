// warning: uninitialized
lus.node @main(%x: i32) -> (%y: i32) {
  %p = lus.pre %x : i32
  %ratio = arith.divsi %x, %p : i32  // here
  %y = lus.arrow %x %ratio : i32
  lus.yield(%y : i32)
}
