// in m: 2 200 3 2
// in x: 5 _ _ 6
// out y: 5 _ _ 11
// out high: _ 1 _ _
lus.node @sum(%k: i8, %x: i32) -> (%y: i32)
    clock { lus.on_clock ((base, base on %k = 2) -> (base on %k = 2)) } {
  %zero = arith.constant 0 : i32
  %last = lus.fby %zero %y : i32
  %y = arith.addi %last, %x : i32
  lus.yield(%y : i32)
}

lus.node @main(%m: i8 {unsigned}, %x: i32) -> (%y: i32, %high: i32) {
  %one = arith.constant 1 : i32
  %y = lus.instance @sum(%m, %x) : (i8, i32) -> (i32)
  %high = lus.on_clock (base on %m = -56) %one : i32
  lus.yield(%y : i32, %high : i32)
}
