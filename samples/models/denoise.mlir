// Takes the noise out of speech at 16 kHz with DTLN:
// `make denoise DTLN_1=model_1.onnx DTLN_2=model_2.onnx WAV=noisy.wav`.

lus.include "std:rates"

!hop = tensor<128xf32>
!frame = tensor<512xf32>
!bins = tensor<257xf32>
!spectrum = tensor<257xcomplex<f32>>

// The two stages, each with its recurrent state inside. `lusc import` writes the definitions.
lus.node @dtln_1(%magnitudes: tensor<1x1x257xf32>) -> (%mask: tensor<1x1x257xf32>)
lus.node @dtln_2(%frame: tensor<1x1x512xf32>) -> (%cleaned: tensor<1x1x512xf32>)

// Takes and gives 8 ms a tick. The output lags by 384 samples.
lus.node @denoise(%x: !hop) -> (%y: !hop) attributes {rate = 125} {
  %silence = arith.constant dense<0.0> : !frame
  %frame = lus.window %silence %x : (!frame, !hop) -> !frame
  %masked = lus.instance @spectral_mask(%frame) : (!frame) -> (!frame)

  %batch = tensor.expand_shape %masked [[0, 1, 2]] output_shape [1, 1, 512]
      : !frame into tensor<1x1x512xf32>
  %answer = lus.instance @dtln_2(%batch) : (tensor<1x1x512xf32>) -> (tensor<1x1x512xf32>)
  %cleaned = tensor.collapse_shape %answer [[0, 1, 2]] : tensor<1x1x512xf32> into !frame

  %y = lus.instance @overlap_add(%cleaned) : (!frame) -> (!hop)
  lus.yield(%y : !hop)
}

// Scales each frequency by what the first stage makes of the magnitudes, and keeps the phases.
lus.node @spectral_mask(%frame: !frame) -> (%masked: !frame) {
  %spectrum = lus.composite "rfft"(%frame) : (!frame) -> !spectrum
  %for_magnitudes = tensor.empty() : !bins
  %magnitudes = linalg.map { complex.abs } ins(%spectrum : !spectrum) outs(%for_magnitudes : !bins)

  %batch = tensor.expand_shape %magnitudes [[0, 1, 2]] output_shape [1, 1, 257]
      : !bins into tensor<1x1x257xf32>
  %answer = lus.instance @dtln_1(%batch) : (tensor<1x1x257xf32>) -> (tensor<1x1x257xf32>)
  %mask = tensor.collapse_shape %answer [[0, 1, 2]] : tensor<1x1x257xf32> into !bins

  %scaled = linalg.map ins(%spectrum, %mask : !spectrum, !bins) outs(%spectrum : !spectrum)
      (%z: complex<f32>, %gain: f32, %unused: complex<f32>) {
    %re = complex.re %z : complex<f32>
    %im = complex.im %z : complex<f32>
    %new_re = arith.mulf %re, %gain : f32
    %new_im = arith.mulf %im, %gain : f32
    %new = complex.create %new_re, %new_im : complex<f32>
    linalg.yield %new : complex<f32>
  }
  %masked = lus.composite "irfft"(%scaled) : (!spectrum) -> !frame
  lus.yield(%masked : !frame)
}
