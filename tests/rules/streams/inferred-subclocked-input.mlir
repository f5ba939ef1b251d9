// signature main: (base on not %c, base) -> (base)
// in x: _ 5 _ 7
// in c: T F T F
// out y: -1 5 -1 7
lus.node @main(%x: i32, %c: i1) -> (%y: i32) {
  %fallback = arith.constant -1 : i32
  %y = lus.merge %c %fallback %x : i32
  lus.yield(%y : i32)
}
