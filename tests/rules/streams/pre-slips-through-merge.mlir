// warning: uninitialized
// in c: F T T
// in x: 5 6 7
// out y: -1 0 6
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %none = arith.constant -1 : i32
  %s = lus.when %c %x : i32
  %p = lus.pre %s : i32
  %m = lus.merge %c %p %none : i32
  %y = lus.arrow %none %m : i32
  lus.yield(%y : i32)
}
