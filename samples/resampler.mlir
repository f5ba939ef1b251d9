// A 3:2 polyphase resampler: two samples out for every three in, as from 48 to 32 kHz.
//
//   lusc run samples/resampler.mlir --input x=recording.wav --output y=resampled.wav
//
// In principle it puts a zero after each sample, filters, and keeps every third. Half of the taps
// would meet zeros, and two thirds of the results be dropped. Periodic clocks skip all that:
//
//   input   0     1    2    3     4    5
//   taps    even  odd  -    even  odd  -
//
// The library's `resample_down` does this for any two factors.

lus.node @resampler(%x: f32) -> (%tick: i1, %y: f32)
    clock { lus.on_clock ((base) -> (base, base on %tick)) } {
  // A window's oldest sample comes first, so each phase takes its taps backwards.
  %taps = func.call @low_pass() : () -> tensor<96xf32>
  %even_taps = tensor.extract_slice %taps[94] [48] [-2] : tensor<96xf32> to tensor<48xf32>
  %odd_taps = tensor.extract_slice %taps[95] [48] [-2] : tensor<96xf32> to tensor<48xf32>

  %silence = arith.constant dense<0.0> : tensor<48xf32>
  %recent = lus.window %silence %x : (tensor<48xf32>, f32) -> tensor<48xf32>
  %tick = lus.kperiodic "(110)"
  %due = lus.when %tick %recent : tensor<48xf32>

  // This word advances on the ticks of %due only.
  %is_even = lus.kperiodic "(10)"
  %for_even = lus.when %is_even %due : tensor<48xf32>
  %for_odd = lus.when not %is_even %due : tensor<48xf32>
  %even = lus.composite "dot"(%for_even, %even_taps) {spec = "k,k->"}
      : (tensor<48xf32>, tensor<48xf32>) -> f32
  %odd = lus.composite "dot"(%for_odd, %odd_taps) {spec = "k,k->"}
      : (tensor<48xf32>, tensor<48xf32>) -> f32
  %y = lus.merge %is_even %even %odd : f32
  lus.yield(%tick : i1, %y : f32)
}

// A sinc under a Hann window, at twice the input's rate. It cuts off at 90% of what the output
// can hold, and its gain of 2 makes up for the zeros.
func.func @low_pass() -> tensor<96xf32> {
  %per_tap = arith.constant 0.033069396 : f32  // π / 95
  %middle = arith.constant 47.5 : f32
  %cutoff = arith.constant 0.9424778 : f32  // 0.9 π / 3
  %half_pi = arith.constant 1.5707963 : f32
  %taps = tensor.generate {
  ^element(%i: index):
    %whole = arith.index_cast %i : index to i32
    %position = arith.sitofp %whole : i32 to f32
    %time = arith.subf %position, %middle : f32
    %angle = arith.mulf %cutoff, %time : f32
    %sine = math.sin %angle : f32
    %decay = arith.mulf %half_pi, %time : f32
    %sinc = arith.divf %sine, %decay : f32
    %phase = arith.mulf %position, %per_tap : f32
    %arch = math.sin %phase : f32
    %taper = arith.mulf %arch, %arch : f32
    %tap = arith.mulf %sinc, %taper : f32
    tensor.yield %tap : f32
  } : tensor<96xf32>
  return %taps : tensor<96xf32>
}
