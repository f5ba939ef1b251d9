// The pieces that the samples share: `lus.include "parts.mlir"`.

// ---- Nodes

// A second-order filter, in transposed direct form II. The coefficient a0 is 1.
lus.node @biquad(%x: f32, %b0: f32, %b1: f32, %b2: f32, %a1: f32, %a2: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %b0x = arith.mulf %b0, %x : f32
  %y = arith.addf %b0x, %s1 : f32

  %b1x = arith.mulf %b1, %x : f32
  %a1y = arith.mulf %a1, %y : f32
  %first = arith.subf %b1x, %a1y : f32
  %next1 = arith.addf %first, %s2 : f32
  %s1 = lus.fby %zero %next1 : f32

  %b2x = arith.mulf %b2, %x : f32
  %a2y = arith.mulf %a2, %y : f32
  %next2 = arith.subf %b2x, %a2y : f32
  %s2 = lus.fby %zero %next2 : f32
  lus.yield(%y : f32)
}

// Turns on above %high, and then off only at %low or below.
lus.node @hysteresis(%level: f32, %low: f32, %high: f32) -> (%on: i1) {
  %false = arith.constant false
  %was_on = lus.fby %false %on : i1
  %threshold = arith.select %was_on, %low, %high : f32
  %on = arith.cmpf ogt, %level, %threshold : f32
  lus.yield(%on : i1)
}

// Follows %x once it has been true for %rise ticks in a row, or false for %fall.
lus.node @debounce(%x: i1, %rise: i32, %fall: i32) -> (%y: i1) {
  %false = arith.constant false
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %held = lus.fby %false %y : i1
  %waited = lus.fby %zero %waiting : i32

  %run = arith.addi %waited, %one : i32
  %needed = arith.select %x, %rise, %fall : i32
  %settled = arith.cmpi sge, %run, %needed : i32
  %y = arith.select %settled, %x, %held : i1
  %agrees = arith.cmpi eq, %x, %y : i1
  %waiting = arith.select %agrees, %zero, %run : i32
  lus.yield(%y : i1)
}

// True where %x is true and was not on the tick before, or there is none before.
lus.node @onset(%x: i1) -> (%y: i1) {
  %false = arith.constant false
  %before = lus.fby %false %x : i1
  %y = arith.cmpi ugt, %x, %before : i1
  lus.yield(%y : i1)
}

// Adds up frames that lie 256 samples apart, and gives the samples that no later one can reach.
lus.node @overlap_add(%frame: tensor<1024xf32>) -> (%y: tensor<256xf32>) {
  %nothing = arith.constant dense<0.0> : tensor<1024xf32>
  %pending = lus.fby %nothing %advanced : tensor<1024xf32>
  %sum = arith.addf %pending, %frame : tensor<1024xf32>
  %y = tensor.extract_slice %sum[0] [256] [1] : tensor<1024xf32> to tensor<256xf32>
  %rest = tensor.extract_slice %sum[256] [768] [1] : tensor<1024xf32> to tensor<768xf32>
  %advanced = tensor.insert_slice %rest into %nothing[0] [768] [1]
      : tensor<768xf32> into tensor<1024xf32>
  lus.yield(%y : tensor<256xf32>)
}

// ---- Functions. On constants they are static: the compiler runs them, and keeps the result.

func.func @to_float(%i: index) -> f32 {
  %n = arith.index_cast %i : index to i32
  %x = arith.sitofp %n : i32 to f32
  return %x : f32
}

// The squared magnitude.
func.func @power(%z: complex<f32>) -> f32 {
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  %re2 = arith.mulf %re, %re : f32
  %im2 = arith.mulf %im, %im : f32
  %power = arith.addf %re2, %im2 : f32
  return %power : f32
}

// The coefficients for @biquad of a Butterworth high-pass filter.
func.func @high_pass(%cutoff: f32, %sample_rate: f32) -> (f32, f32, f32, f32, f32) {
  %one = arith.constant 1.0 : f32
  %minus_two = arith.constant -2.0 : f32
  %pi = arith.constant 3.14159265 : f32
  %root_two = arith.constant 1.41421356 : f32
  %fraction = arith.divf %cutoff, %sample_rate : f32
  %angle = arith.mulf %pi, %fraction : f32
  %k = math.tan %angle : f32
  %k2 = arith.mulf %k, %k : f32
  %even = arith.addf %one, %k2 : f32
  %odd = arith.mulf %root_two, %k : f32
  %a0 = arith.addf %even, %odd : f32

  %b0 = arith.divf %one, %a0 : f32
  %b1 = arith.mulf %minus_two, %b0 : f32
  %middle = arith.subf %one, %k2 : f32
  %a1 = arith.mulf %middle, %b1 : f32
  %last = arith.subf %even, %odd : f32
  %a2 = arith.mulf %last, %b0 : f32
  return %b0, %b1, %b0, %a1, %a2 : f32, f32, f32, f32, f32
}

// Sample %i of a periodic Hann window.
func.func @hann(%i: index, %length: f32) -> f32 {
  %pi = arith.constant 3.14159265 : f32
  %position = func.call @to_float(%i) : (index) -> f32
  %fraction = arith.divf %position, %length : f32
  %angle = arith.mulf %pi, %fraction : f32
  %sine = math.sin %angle : f32
  %weight = arith.mulf %sine, %sine : f32
  return %weight : f32
}

// A frequency on the mel scale, but for a constant factor.
func.func @mel(%hz: f32) -> f32 {
  %knee = arith.constant 700.0 : f32
  %ratio = arith.divf %hz, %knee : f32
  %mel = math.log1p %ratio : f32
  return %mel : f32
}

// The weight of a bin in one of %bands triangles, evenly spaced in mel from %low to %high Hz.
func.func @mel_weight(%band: index, %bin: index, %bands: f32, %bin_hz: f32, %low: f32, %high: f32)
    -> f32 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %bottom = func.call @mel(%low) : (f32) -> f32
  %top = func.call @mel(%high) : (f32) -> f32
  %range = arith.subf %top, %bottom : f32
  %gaps = arith.addf %bands, %one : f32
  %spacing = arith.divf %range, %gaps : f32

  %k = func.call @to_float(%bin) : (index) -> f32
  %hz = arith.mulf %k, %bin_hz : f32
  %mel = func.call @mel(%hz) : (f32) -> f32
  %height = arith.subf %mel, %bottom : f32
  %place = arith.divf %height, %spacing : f32

  %b = func.call @to_float(%band) : (index) -> f32
  %peak = arith.addf %b, %one : f32
  %offset = arith.subf %place, %peak : f32
  %distance = math.absf %offset : f32
  %slope = arith.subf %one, %distance : f32
  %weight = arith.maximumf %slope, %zero : f32
  return %weight : f32
}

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
  %x = func.call @to_float(%hash) : (index) -> f32
  %weight = arith.mulf %x, %scale : f32
  return %weight : f32
}
