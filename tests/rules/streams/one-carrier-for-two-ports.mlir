// in c: T F
// in x: 4 5
// out y: 8 0
lus.node @both(%p: i1, %q: i1, %a: i32, %b: i32) -> (i32)
    clock { lus.on_clock ((base, base, base on %p, base on %q) -> (base)) } {
  %zero = arith.constant 0 : i32
  %u = lus.merge %p %a %zero : i32
  %v = lus.merge %q %b %zero : i32
  %w = arith.addi %u, %v : i32
  lus.yield(%w : i32)
}
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %s = lus.when %c %x : i32
  %y = lus.instance @both(%c, %c, %s, %s) : (i1, i1, i32, i32) -> (i32)
  lus.yield(%y : i32)
}
