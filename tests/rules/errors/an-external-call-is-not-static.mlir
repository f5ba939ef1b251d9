// error: clock-mismatch
func.func private @noise() -> i32
lus.node @main(%c: i1, %x: i32) -> () {
  %n = func.call @noise() : () -> i32
  %s = lus.when %c %x : i32
  %a = arith.addi %x, %n : i32
  %b = arith.addi %s, %n : i32  // here
  lus.yield()
}
