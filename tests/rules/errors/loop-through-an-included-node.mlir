// error: causality
lus.include "../included/sum.mlir"
lus.node @main(%x: i32) -> (i32) {
  %total = lus.instance @sum(%error) : (i32) -> (i32)  // here
  %error = arith.subi %x, %total : i32  // here
  lus.yield(%total : i32)
}
