// in c: T T F T F T
// in r: _ _ F _ T _
// in x: 1 2 3 4 5 6
// out y: 1 1 _ 2 _ 6
lus.node @main(%c: i1, %r: i1, %x: i32) -> (%y: i32)
    clock { lus.on_clock ((base, base on not %c, base) -> (base on %c)) } {
  %s = lus.when %c %x : i32
  %y = lus.fby %s %s every %r : i32
  lus.yield(%y : i32)
}
