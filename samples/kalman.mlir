// Tracks a position from an accelerometer, read every 100 ms, and fixes that come now and then.
//
//   lusc run samples/kalman.mlir --input samples/data/kalman.csv
//
// The state is the position, the velocity and the accelerometer's bias. The signature says that
// %measured exists only when %fix holds, and the checker proves that nothing reads it otherwise.

!state = tensor<3xf32>
!matrix = tensor<3x3xf32>

lus.node @kalman(%acceleration: f32, %fix: i1, %measured: f32)
    -> (%position: f32, %velocity: f32, %bias: f32, %deviation: f32)
    clock { lus.on_clock ((base, base, base on %fix) -> (base, base, base, base)) } {
  %origin = arith.constant dense<0.0> : !state
  %ignorance = arith.constant dense<[[100.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 1.0]]> : !matrix
  %last_x = lus.fby %origin %x : !state
  %last_p = lus.fby %ignorance %p : !matrix
  %guess_x, %guess_p = func.call @predict(%last_x, %last_p, %acceleration)
      : (!state, !matrix, f32) -> (!state, !matrix)

  // With a fix, correct the guess. Without, keep it.
  %prior_x = lus.when %fix %guess_x : !state
  %prior_p = lus.when %fix %guess_p : !matrix
  %better_x, %better_p = func.call @correct(%prior_x, %prior_p, %measured)
      : (!state, !matrix, f32) -> (!state, !matrix)
  %same_x = lus.when not %fix %guess_x : !state
  %same_p = lus.when not %fix %guess_p : !matrix
  %x = lus.merge %fix %better_x %same_x : !state
  %p = lus.merge %fix %better_p %same_p : !matrix

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %position = tensor.extract %x[%c0] : !state
  %velocity = tensor.extract %x[%c1] : !state
  %bias = tensor.extract %x[%c2] : !state
  %variance = tensor.extract %p[%c0, %c0] : !matrix
  %deviation = math.sqrt %variance : f32
  lus.yield(%position : f32, %velocity : f32, %bias : f32, %deviation : f32)
}

// x ← F x + B a, and P ← F P Fᵀ + Q.
func.func @predict(%x: !state, %p: !matrix, %acceleration: f32) -> (!state, !matrix) {
  %f = arith.constant dense<[[1.0, 0.1, -0.005], [0.0, 1.0, -0.1], [0.0, 0.0, 1.0]]> : !matrix
  %b = arith.constant dense<[0.005, 0.1, 0.0]> : !state
  // The accelerometer's noise is 0.2 m/s², and its bias wanders by 0.001 m/s² a cycle.
  %q = arith.constant dense<[[1.0e-6, 2.0e-5, 0.0], [2.0e-5, 4.0e-4, 0.0], [0.0, 0.0, 1.0e-6]]> : !matrix

  %coasted = lus.composite "dot"(%f, %x) {spec = "ij,j->i"} : (!matrix, !state) -> !state
  %pushed = lus.composite "dot"(%b, %acceleration) {spec = "i,->i"} : (!state, f32) -> !state
  %new_x = arith.addf %coasted, %pushed : !state

  %fp = lus.composite "dot"(%f, %p) {spec = "ij,jk->ik"} : (!matrix, !matrix) -> !matrix
  %fpf = lus.composite "dot"(%fp, %f) {spec = "ij,kj->ik"} : (!matrix, !matrix) -> !matrix
  %new_p = arith.addf %fpf, %q : !matrix
  return %new_x, %new_p : !state, !matrix
}

// A fix measures the position alone, so the gain is P's first column over a scalar.
func.func @correct(%x: !state, %p: !matrix, %measured: f32) -> (!state, !matrix) {
  %c0 = arith.constant 0 : index
  %fix_variance = arith.constant 1.0 : f32
  %column = tensor.extract_slice %p[0, 0] [3, 1] [1, 1] : !matrix to !state
  %own_variance = tensor.extract %column[%c0] : !state
  %variance = arith.addf %own_variance, %fix_variance : f32
  %variances = tensor.splat %variance : !state
  %gain = arith.divf %column, %variances : !state

  %expected = tensor.extract %x[%c0] : !state
  %surprise = arith.subf %measured, %expected : f32
  %correction = lus.composite "dot"(%gain, %surprise) {spec = "i,->i"} : (!state, f32) -> !state
  %new_x = arith.addf %x, %correction : !state

  %learned = lus.composite "dot"(%gain, %column) {spec = "i,j->ij"} : (!state, !state) -> !matrix
  %rough_p = arith.subf %p, %learned : !matrix

  // Rounding leaves P a little lopsided, and no fix would ever correct that: P ← (P + Pᵀ) / 2.
  %half = arith.constant 0.5 : f32
  %one_half = lus.composite "dot"(%rough_p, %half) {spec = "ij,->ij"} : (!matrix, f32) -> !matrix
  %mirrored = lus.composite "dot"(%rough_p, %half) {spec = "ij,->ji"} : (!matrix, f32) -> !matrix
  %new_p = arith.addf %one_half, %mirrored : !matrix
  return %new_x, %new_p : !state, !matrix
}
