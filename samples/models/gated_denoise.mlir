// Runs the denoiser only during speech, and is silent between:
// `make gated-denoise DTLN_1=model_1.onnx DTLN_2=model_2.onnx WAV=noisy.wav`.

lus.include "std:time"
lus.include "vad.mlir"
lus.include "denoise.mlir"

!hop = tensor<128xf32>
!frame = tensor<512xf32>
!recent = tensor<1664xf32>

// Takes and gives 8 ms a tick. The output lags by 1,920 samples.
lus.node @gated_denoise(%x: !hop) -> (%y: !hop, %speech: i1) attributes {rate = 125} {
  %silence = arith.constant dense<0.0> : !recent
  %recent = lus.window %silence %x : (!recent, !hop) -> !recent

  // The detector takes four hops at a time.
  %is_full = lus.kperiodic "(0001)"
  %sampled = lus.when %is_full %recent : !recent
  %frame = tensor.extract_slice %sampled[1152] [512] [1] : !recent to !frame
  %probability, %verdict = lus.instance @vad(%frame) : (!frame) -> (f32, i1)
  %false = arith.constant false
  %speech = lus.current %is_full %false %verdict : i1

  // The denoiser hears the audio 96 ms late, so that the verdict comes before the first sound.
  // It starts afresh with each utterance, since its frames would hold the end of the last.
  %heard = lus.when %speech %recent : !recent
  %late = tensor.extract_slice %heard[0] [128] [1] : !recent to !hop
  %begins = lus.instance @rising(%speech) : (i1) -> (i1)
  %clean = lus.instance @denoise(%late) every %begins : (!hop) -> (!hop)

  %quiet = arith.constant dense<0.0> : !hop
  %y = lus.merge %speech %clean %quiet : !hop
  lus.yield(%y : !hop, %speech : i1)
}
