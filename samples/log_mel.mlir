// The usual front end of a speech model: 40 log-mel energies of 25 ms of 16 kHz audio, every 10 ms.
//
//   lusc run samples/log_mel.mlir --input x=recording.wav --output features=features.npy

lus.include "parts.mlir"

lus.node @log_mel(%x: tensor<160xf32>) -> (%features: tensor<40xf32>) attributes {rate = 100} {
  // The two tables are static, so the compiler computes them.
  %length = arith.constant 400.0 : f32
  %taper = tensor.generate {
  ^element(%i: index):
    %v = func.call @hann(%i, %length) : (index, f32) -> f32
    tensor.yield %v : f32
  } : tensor<400xf32>
  %count = arith.constant 40.0 : f32
  %bin_hz = arith.constant 40.0 : f32
  %low = arith.constant 20.0 : f32
  %high = arith.constant 8000.0 : f32
  %bank = tensor.generate {
  ^element(%band: index, %bin: index):
    %v = func.call @mel_weight(%band, %bin, %count, %bin_hz, %low, %high)
        : (index, index, f32, f32, f32, f32) -> f32
    tensor.yield %v : f32
  } : tensor<40x201xf32>

  // The hop need not divide the window, nor the window be a power of two.
  %silence = arith.constant dense<0.0> : tensor<400xf32>
  %recent = lus.window %silence %x : (tensor<400xf32>, tensor<160xf32>) -> tensor<400xf32>
  %tapered = arith.mulf %recent, %taper : tensor<400xf32>
  %spectrum = lus.composite "rfft"(%tapered) : (tensor<400xf32>) -> tensor<201xcomplex<f32>>
  %powers = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : tensor<201xcomplex<f32>>
    %v = func.call @power(%z) : (complex<f32>) -> f32
    tensor.yield %v : f32
  } : tensor<201xf32>
  %energies = lus.composite "dot"(%bank, %powers) {spec = "bk,k->b"}
      : (tensor<40x201xf32>, tensor<201xf32>) -> tensor<40xf32>

  %tiny = arith.constant dense<1.0e-6> : tensor<40xf32>
  %positive = arith.addf %energies, %tiny : tensor<40xf32>
  %features = math.log %positive : tensor<40xf32>
  lus.yield(%features : tensor<40xf32>)
}
