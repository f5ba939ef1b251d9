// in c: T F T
// in x: 1 2 3
// out a: 1 -1 3
// out b: 2 -1 6
// out q: 1 2 -1
lus.node @main(%c: i1, %x: i32) -> (%a: i32, %b: i32, %q: i32) {
  %none = arith.constant -1 : i32
  %s, %t = lus.when %c %x %twice : i32, i32
  %a, %b = lus.merge %c (%s %t) (%none %none) : i32, i32
  %twice = arith.addi %a, %a : i32
  %p, %q = lus.fby (%x %p) (%a %b) : i32, i32
  lus.yield(%a : i32, %b : i32, %q : i32)
}
