// in x: 1 2 3 4 5 6 7 8
// in r: F F F F T F F F
// out y: 1 1 1 2 5 5 5 6
// out sum: 1 2 3 5 5 6 7 13
lus.node @main(%x: i32, %r: i1) -> (%y: i32, %sum: i32) {
  %zero = arith.constant 0 : i32
  %y = lus.delay 2 %x %x every %r : i32
  %back = lus.delay 3 %zero %sum every %r : i32
  %sum = arith.addi %back, %x : i32
  lus.yield(%y : i32, %sum : i32)
}
