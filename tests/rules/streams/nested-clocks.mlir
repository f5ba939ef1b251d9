// signature main: (base, base on %c, base) -> (base on %c on not %d)
// in c: T T F T
// in d: T F _ F
// in x: 1 2 3 4
// out y: _ 2 _ 4
lus.node @main(%c: i1, %d: i1, %x: i32) -> (%y: i32) {
  %s = lus.when %c %x : i32
  %y = lus.when not %d %s : i32
  lus.yield(%y : i32)
}
