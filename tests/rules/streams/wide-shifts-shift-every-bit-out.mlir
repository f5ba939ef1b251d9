// in x: -8 -8 -8
// in n: 1 32 100
// out left: -16 0 0
// out signed: -4 -1 -1
// out unsigned: 2147483644 0 0
lus.node @main(%x: i32, %n: i32) -> (%left: i32, %signed: i32, %unsigned: i32) {
  %left = arith.shli %x, %n : i32
  %signed = arith.shrsi %x, %n : i32
  %unsigned = arith.shrui %x, %n : i32
  lus.yield(%left : i32, %signed : i32, %unsigned : i32)
}
