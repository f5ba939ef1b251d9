// in m: 7 -1 7 0 -1 7
// in x: 1 2 3 4 5 6
// out y: 0 2 1 0 5 3
// out other: _ _ _ 4 _ _
// signature main: (base, base) -> (base, base on %m = 0)
lus.node @main(%m: i8, %x: i32) -> (%y: i32, %other: i32) {
  %zero = arith.constant 0 : i32
  %a = lus.when %m = 7 %x : i32
  %late = lus.fby %zero %a : i32
  %b = lus.when %m = -1 %x : i32
  %y = lus.merge %m (7 -> %late) (0 -> %zero) (-1 -> %b) : i32
  %other = lus.when %m = 0 %x : i32
  lus.yield(%y : i32, %other : i32)
}
