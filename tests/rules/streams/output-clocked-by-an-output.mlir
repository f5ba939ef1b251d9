// signature positives: (base) -> (base on %ok, base)
// signature main: (base, base) -> (base on %c)
// in c: T T F T T
// in x: 3 -1 9 -2 4
// out y: 3 3 _ 3 4
lus.node @positives(%x: i32) -> (%value: i32, %ok: i1) {
  %zero = arith.constant 0 : i32
  %p = arith.cmpi sgt, %x, %zero : i32
  %v = lus.when %p %x : i32
  lus.yield(%v : i32, %p : i1)
}
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %zero = arith.constant 0 : i32
  %s = lus.when %c %x : i32
  %r:2 = lus.instance @positives(%s) : (i32) -> (i32, i1)
  %y = lus.current %r#1 %zero %r#0 : i32
  lus.yield(%y : i32)
}
