// in c: F T T F F
// in r: _ F T _ _
// in x: 1 2 3 4 5
// out first: 0 2 0 4 5
// out word: T F T F F
lus.node @main(%c: i1, %r: i1, %x: i32) -> (%first: i32, %word: i1)
    clock { lus.on_clock ((base, base on %c, base) -> (base, base)) } {
  %zero = arith.constant 0 : i32
  %first = lus.arrow %zero %x every %r : i32
  %word = lus.kperiodic "1(0)" every %r
  lus.yield(%first : i32, %word : i1)
}
