// Finds speech in 16 kHz audio, lets only that through, and wakes a recurrent layer for it.
//
//   lusc run samples/speech_gate.mlir --input x=recording.wav --output y=gated.wav
//
// Three rates share one node:
//
//   base                         every sample      filter, gate
//   base on %frame               every 10 ms       spectrum, decision
//   base on %frame on %active    during speech     GRU

lus.include "parts.mlir"

!bands = tensor<12xf32>

lus.node @speech_gate(%x: f32) -> (%y: f32, %speech: i1, %frame: i1, %active: i1, %voice: tensor<8xf32>)
    clock { lus.on_clock ((base) -> (base, base, base, base on %frame, base on %frame on %active)) }
    attributes {rate = 16000} {
  // Every sample: take out hum and offset, and remember the last 16 ms.
  %cutoff = arith.constant 120.0 : f32
  %sample_rate = arith.constant 16000.0 : f32
  %b0, %b1, %b2, %a1, %a2 = func.call @high_pass(%cutoff, %sample_rate)
      : (f32, f32) -> (f32, f32, f32, f32, f32)
  %filtered = lus.instance @biquad(%x, %b0, %b1, %b2, %a1, %a2)
      : (f32, f32, f32, f32, f32, f32) -> (f32)
  %silence = arith.constant dense<0.0> : tensor<256xf32>
  %recent = lus.window %silence %filtered : (tensor<256xf32>, f32) -> tensor<256xf32>

  // Every 160th sample: decide.
  %frame = lus.kperiodic "(0^159 1)"
  %samples = lus.when %frame %recent : tensor<256xf32>
  %levels = func.call @band_levels(%samples) : (tensor<256xf32>) -> !bands
  %excess = lus.instance @above_noise(%levels) : (!bands) -> (!bands)
  %active = lus.instance @is_speech(%excess) : (!bands) -> (i1)

  // During speech: run the network, afresh for each utterance.
  %start = lus.instance @onset(%active) : (i1) -> (i1)
  %features = lus.when %active %excess : !bands
  %voice = lus.instance @gru(%features) every %start : (!bands) -> (tensor<8xf32>)

  // Every sample again: hold the decision, and gate.
  %false = arith.constant false
  %speech = lus.current %frame %false %active : i1
  %gain = lus.instance @fade(%speech) : (i1) -> (f32)
  %y = arith.mulf %gain, %x : f32
  lus.yield(%y : f32, %speech : i1, %frame : i1, %active : i1, %voice : tensor<8xf32>)
}

// The energy in twelve mel bands from 150 to 4000 Hz, in decibels.
func.func @band_levels(%samples: tensor<256xf32>) -> !bands {
  %length = arith.constant 256.0 : f32
  %taper = tensor.generate {
  ^element(%i: index):
    %v = func.call @hann(%i, %length) : (index, f32) -> f32
    tensor.yield %v : f32
  } : tensor<256xf32>
  %tapered = arith.mulf %samples, %taper : tensor<256xf32>
  %spectrum = lus.composite "rfft"(%tapered) : (tensor<256xf32>) -> tensor<129xcomplex<f32>>
  %powers = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : tensor<129xcomplex<f32>>
    %v = func.call @power(%z) : (complex<f32>) -> f32
    tensor.yield %v : f32
  } : tensor<64xf32>

  %count = arith.constant 12.0 : f32
  %bin_hz = arith.constant 62.5 : f32
  %low = arith.constant 150.0 : f32
  %high = arith.constant 4000.0 : f32
  %bank = tensor.generate {
  ^element(%band: index, %bin: index):
    %v = func.call @mel_weight(%band, %bin, %count, %bin_hz, %low, %high)
        : (index, index, f32, f32, f32, f32) -> f32
    tensor.yield %v : f32
  } : tensor<12x64xf32>
  %energies = lus.composite "dot"(%bank, %powers) {spec = "bk,k->b"}
      : (tensor<12x64xf32>, tensor<64xf32>) -> !bands

  // A quiet room, about as loud as white noise 65 dB under full scale. Less is not worth hearing.
  %quiet = arith.constant dense<1.0e-4> : !bands
  %ten = arith.constant dense<10.0> : !bands
  %audible = arith.addf %energies, %quiet : !bands
  %bels = math.log10 %audible : !bands
  %levels = arith.mulf %bels, %ten : !bands
  return %levels : !bands
}

// By how many decibels each band exceeds its noise. The estimate of the noise sinks quickly into
// any pause, and climbs too slowly to follow a word.
lus.node @above_noise(%levels: !bands) -> (%excess: !bands) {
  %zeros = arith.constant dense<0.0> : !bands
  %rate = arith.constant dense<0.05> : !bands
  %fastest_climb = arith.constant dense<0.05> : !bands  // 5 dB a second
  %noise = lus.fby %levels %next : !bands
  %gap = arith.subf %levels, %noise : !bands
  %pull = arith.mulf %gap, %rate : !bands
  %step = arith.minimumf %pull, %fastest_climb : !bands
  %next = arith.addf %noise, %step : !bands
  %excess = arith.maximumf %gap, %zeros : !bands
  lus.yield(%excess : !bands)
}

lus.node @is_speech(%excess: !bands) -> (%active: i1) {
  %twelfths = arith.constant dense<0.083333333> : !bands
  %mean = lus.composite "dot"(%excess, %twelfths) {spec = "b,b->"} : (!bands, !bands) -> f32
  %off_db = arith.constant 4.0 : f32
  %on_db = arith.constant 7.0 : f32
  %loud = lus.instance @hysteresis(%mean, %off_db, %on_db) : (f32, f32, f32) -> (i1)

  // A click is over within 40 ms, and a pause between words within 300.
  %attack = arith.constant 4 : i32
  %release = arith.constant 30 : i32
  %active = lus.instance @debounce(%loud, %attack, %release) : (i1, i32, i32) -> (i1)
  lus.yield(%active : i1)
}

// Sums up the utterance so far in eight numbers, as the first layer of a keyword spotter would.
// The weights are untrained: data/make.py draws them.
lus.node @gru(%x: !bands) -> (%h: tensor<8xf32>) {
  %w = lus.weights "data/speech_gate.safetensors" "input" : tensor<24x12xf32>
  %u = lus.weights "data/speech_gate.safetensors" "recurrent" : tensor<24x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %last = lus.fby %zeros %h : tensor<8xf32>
  %wx = lus.composite "dot"(%w, %x) {spec = "gb,b->g"} : (tensor<24x12xf32>, !bands) -> tensor<24xf32>
  %uh = lus.composite "dot"(%u, %last) {spec = "gh,h->g"}
      : (tensor<24x8xf32>, tensor<8xf32>) -> tensor<24xf32>

  %sum = arith.addf %wx, %uh : tensor<24xf32>
  %both = tensor.extract_slice %sum[0] [16] [1] : tensor<24xf32> to tensor<16xf32>
  %gates = lus.composite "sigmoid"(%both) : (tensor<16xf32>) -> tensor<16xf32>
  %recall = tensor.extract_slice %gates[0] [8] [1] : tensor<16xf32> to tensor<8xf32>
  %keep = tensor.extract_slice %gates[8] [8] [1] : tensor<16xf32> to tensor<8xf32>

  %heard = tensor.extract_slice %wx[16] [8] [1] : tensor<24xf32> to tensor<8xf32>
  %known = tensor.extract_slice %uh[16] [8] [1] : tensor<24xf32> to tensor<8xf32>
  %recalled = arith.mulf %recall, %known : tensor<8xf32>
  %evidence = arith.addf %heard, %recalled : tensor<8xf32>
  %candidate = math.tanh %evidence : tensor<8xf32>

  %difference = arith.subf %last, %candidate : tensor<8xf32>
  %kept = arith.mulf %keep, %difference : tensor<8xf32>
  %h = arith.addf %candidate, %kept : tensor<8xf32>
  lus.yield(%h : tensor<8xf32>)
}

// Ramps between 0 and 1 in 4 ms, so that the gate does not click.
lus.node @fade(%open: i1) -> (%gain: f32) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %up = arith.constant 0.015625 : f32
  %down = arith.constant -0.015625 : f32
  %last = lus.fby %zero %gain : f32
  %step = arith.select %open, %up, %down : f32
  %moved = arith.addf %last, %step : f32
  %capped = arith.minimumf %moved, %one : f32
  %gain = arith.maximumf %capped, %zero : f32
  lus.yield(%gain : f32)
}
