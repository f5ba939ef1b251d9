// The usual front end of a speech model: 40 log-mel energies of 25 ms of 16 kHz audio, every 10 ms.
//
//   lusc run samples/log_mel.mlir --input x=recording.wav --output features=features.npy

lus.include "std:spectra"

!frame = tensor<400xf32>
!spectrum = tensor<201xcomplex<f32>>

lus.node @front_end(%x: tensor<160xf32>) -> (%features: tensor<40xf32>) attributes {rate = 100} {
  // A node of the library takes its sizes from the instance's types. The compiler computes this one.
  %exact_taper = lus.instance @hann() : () -> (tensor<400xf64>)
  %taper = arith.truncf %exact_taper : tensor<400xf64> to !frame

  // The hop need not divide the window, nor the window be a power of two.
  %silence = arith.constant dense<0.0> : !frame
  %recent = lus.window %silence %x : (!frame, tensor<160xf32>) -> !frame
  %tapered = arith.mulf %recent, %taper : !frame
  %spectrum = lus.composite "rfft"(%tapered) : (!frame) -> !spectrum
  %powers = lus.instance @power_spectrum(%spectrum) : (!spectrum) -> (tensor<201xf32>)

  // An input that is a constant may be an attribute.
  %features = lus.instance @log_mel(%powers) {sample_rate = 16000.0, low = 20.0, high = 8000.0}
      : (tensor<201xf32>) -> (tensor<40xf32>)
  lus.yield(%features : tensor<40xf32>)
}
