lus.node @count(%step: i32) -> (%n: i32) {
  %zero = arith.constant 0 : i32
  %before = lus.fby %zero %n : i32
  %n = arith.addi %before, %step : i32
  lus.yield(%n : i32)
}

lus.node @smooth(%x: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %last = lus.pre %x : f32
  %mean = arith.addf %x, %last : f32
  %fed = lus.arrow %x %mean : f32
  %before = lus.fby %zero %y : f32
  %kept = arith.mulf %half, %before : f32
  %y = arith.addf %kept, %fed : f32
  lus.yield(%y : f32)
}
