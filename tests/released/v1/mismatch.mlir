lus.node @mix(%on: i1, %dry: f32) -> (f32) {
  %wet = lus.when %on %dry : f32
  %sum = arith.addf %wet, %dry : f32
  lus.yield(%sum : f32)
}
