// in d: 2 0 3
// out y: 3 -1 2
lus.node @main(%d: i32) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %six = arith.constant 6 : i32
  %none = arith.constant -1 : i32
  %safe = arith.cmpi ne, %d, %zero : i32
  %s = lus.when %safe %d : i32
  %q = arith.divsi %six, %s : i32
  %y = lus.merge %safe %q %none : i32
  lus.yield(%y : i32)
}
