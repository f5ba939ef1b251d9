// A stand-in for a trained weight: a hash of its place, spread evenly over ±1/8.
func.func @random_weight(%seed: index, %row: index, %column: index) -> f32 {
  %mixer = arith.constant 6364136223846793005 : index
  %half = arith.constant 32 : index
  %a = arith.muli %seed, %mixer : index
  %b = arith.addi %a, %row : index
  %c = arith.muli %b, %mixer : index
  %d = arith.addi %c, %column : index
  %e = arith.muli %d, %mixer : index
  %f = arith.shrui %e, %half : index
  %g = arith.xori %e, %f : index
  %h = arith.muli %g, %mixer : index
  %hash = arith.shrsi %h, %half : index

  %scale = arith.constant 5.8207661e-11 : f32  // 2^-34
  %whole = arith.index_cast %hash : index to i32
  %x = arith.sitofp %whole : i32 to f32
  %weight = arith.mulf %x, %scale : f32
  return %weight : f32
}
