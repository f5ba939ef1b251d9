lus.include "add.mlir"
lus.node @sum(%x: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %old = lus.fby %zero %new : i32
  %new = func.call @add(%old, %x) : (i32, i32) -> i32
  lus.yield(%new : i32)
}
