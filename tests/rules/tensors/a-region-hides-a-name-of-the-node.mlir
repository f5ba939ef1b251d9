// in c: T F
// in x: 3 4
// out y: 15 20
lus.node @main(%c: i1, %x: i32) -> (%y: i32) {
  %v = arith.muli %x, %x : i32
  %picked = scf.if %c -> (i32) {
    %v = arith.addi %x, %x : i32
    scf.yield %v : i32
  } else {
    scf.yield %x : i32
  }
  %y = arith.addi %v, %picked : i32
  lus.yield(%y : i32)
}
