// in c: T T F T T T
// in x: 1 2 _ 3 4 5
// in n: 1 1 _ 3 3 2
// out y: -1 1 _ -1 1 3
lus.node @main(%c: i1, %x: i32, %n: i8) -> (%y: i32)
    clock { lus.on_clock ((base, base on %c, base on %c) -> (base on %c)) } {
  %none = arith.constant -1 : i32
  %y = lus.delay 3 %none %x by %n : i32
  lus.yield(%y : i32)
}
