// in x: 1 2 3
// out y: 1 3 6
lus.include "../included/sum.mlir"
lus.include "../included/add.mlir"
lus.include "../included/../included/sum.mlir"
lus.node @main(%x: i32) -> (%y: i32) {
  %y = lus.instance @sum(%x) : (i32) -> (i32)
  lus.yield(%y : i32)
}
