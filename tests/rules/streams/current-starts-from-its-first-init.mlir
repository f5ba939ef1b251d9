// in c: F F T F
// in init: 7 8 9 10
// in x: _ _ 1 _
// out y: 7 7 1 1
lus.node @main(%c: i1, %init: i32, %x: i32) -> (%y: i32) {
  %y = lus.current %c %init %x : i32
  lus.yield(%y : i32)
}
