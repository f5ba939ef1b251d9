// warning: uninitialized
// in x: 1 2 3 4
// in r: F F T F
// out y: 0 1 0 3
lus.node @last(%x: i32) -> (i32) {
  %y = lus.pre %x : i32
  lus.yield(%y : i32)
}
lus.node @main(%x: i32, %r: i1) -> (%y: i32) {
  %y = lus.instance inline @last(%x) every %r : (i32) -> (i32)
  lus.yield(%y : i32)
}
