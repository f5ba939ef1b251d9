// Finds speech in audio at 16 kHz with Silero VAD: `make vad WAV=recording.wav`.

lus.include "std:time"

// The model, with its recurrent state inside. `lusc import` writes the definition.
lus.node @silero(%input: tensor<1x576xf32>) -> (%output: tensor<1x1xf32>)

// Judges 32 ms a tick.
lus.node @vad(%x: tensor<512xf32>) -> (%probability: f32, %speech: i1) attributes {rate = 31.25} {
  // The model must also see the 64 samples before. Without them it finds no speech at all.
  %silence = arith.constant dense<0.0> : tensor<576xf32>
  %context = lus.window %silence %x : (tensor<576xf32>, tensor<512xf32>) -> tensor<576xf32>
  %batch = tensor.expand_shape %context [[0, 1]] output_shape [1, 576]
      : tensor<576xf32> into tensor<1x576xf32>
  %verdict = lus.instance @silero(%batch) : (tensor<1x576xf32>) -> (tensor<1x1xf32>)
  %first = arith.constant 0 : index
  %probability = tensor.extract %verdict[%first, %first] : tensor<1x1xf32>

  // Speech starts at once above 0.5, and ends after 8 frames (256 ms) at or below 0.35.
  %voiced = lus.instance @hysteresis(%probability) {low = 0.35, high = 0.5} : (f32) -> (i1)
  %speech = lus.instance @debounce(%voiced) {rise = 1, fall = 8} : (i1) -> (i1)
  lus.yield(%probability : f32, %speech : i1)
}

// Reports each stretch of speech when it is over, in seconds.
lus.node @segments(%x: tensor<512xf32>) -> (%over: i1, %start: f64, %end: f64)
    clock { lus.on_clock ((base) -> (base, base on %over, base on %over)) }
    attributes {rate = 31.25} {
  %probability, %speech = lus.instance @vad(%x) : (tensor<512xf32>) -> (f32, i1)
  %over = lus.instance @falling(%speech) : (i1) -> (i1)

  %zero = arith.constant 0.0 : f64
  %frame = arith.constant 0.032 : f64
  %now = lus.fby %zero %next : f64
  %next = arith.addf %now, %frame : f64

  %begins = lus.instance @rising(%speech) : (i1) -> (i1)
  %beginning = lus.when %begins %now : f64
  %began = lus.current %begins %zero %beginning : f64
  %start = lus.when %over %began : f64

  // The speech ended where the 8 quiet frames began.
  %waited = arith.constant 0.256 : f64
  %noticed = lus.when %over %next : f64
  %end = arith.subf %noticed, %waited : f64
  lus.yield(%over : i1, %start : f64, %end : f64)
}
