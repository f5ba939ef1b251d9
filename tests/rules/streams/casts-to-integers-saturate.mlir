// in x: 1000 -1000 -2.9 0
// out y: 127 -128 -2 0
// out of_nan: 1 1 1 0
lus.node @main(%x: f32) -> (%y: i8, %of_nan: i32) {
  %y = arith.fptosi %x : f32 to i8
  %ratio = arith.divf %x, %x : f32
  %of_nan = arith.fptosi %ratio : f32 to i32
  lus.yield(%y : i8, %of_nan : i32)
}
