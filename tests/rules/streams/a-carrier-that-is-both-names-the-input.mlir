// signature main: (base, base) -> (base, base on %c)
// in c: T F
// in x: 1 2
// out same: T F
// out y: 1 _
lus.node @main(%c: i1, %x: i32) -> (%same: i1, %y: i32) {
  %y = lus.when %c %x : i32
  lus.yield(%c : i1, %y : i32)
}
