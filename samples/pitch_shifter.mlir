// A phase vocoder that changes pitch and keeps time. A cycle is 256 samples, and the delay is 768.
//
//   lusc run samples/pitch_shifter.mlir --input x=recording.wav --set semitones=7 --set mute=false --output y=high.wav
//
// Each peak of the spectrum moves as a whole, and is turned a little further in every frame so
// that the frames join up at the new frequency. Angles are in turns, and frequencies in bins.
// The turning adds up rounding errors too, so two back ends drift slowly apart in phase.

lus.include "parts.mlir"

!hop = tensor<256xf32>
!frame = tensor<1024xf32>
!bins = tensor<513xf32>
!spectrum = tensor<513xcomplex<f32>>

// While %mute holds, the vocoder has no ticks: it costs nothing, and starts afresh afterwards.
lus.node @pitch_shifter(%x: !hop, %semitones: f32, %mute: i1) -> (%y: !hop) {
  %sound = lus.when not %mute %x : !hop
  %interval = lus.when not %mute %semitones : f32
  %shifted = lus.instance @vocoder(%sound, %interval) every %mute : (!hop, f32) -> (!hop)
  %silence = arith.constant dense<0.0> : !hop
  %y = lus.merge %mute %silence %shifted : !hop
  lus.yield(%y : !hop)
}

lus.node @vocoder(%x: !hop, %semitones: f32) -> (%y: !hop) {
  %length = arith.constant 1024.0 : f32
  %taper = tensor.generate {
  ^element(%i: index):
    %v = func.call @hann(%i, %length) : (index, f32) -> f32
    tensor.yield %v : f32
  } : !frame
  %silence = arith.constant dense<0.0> : !frame
  %recent = lus.window %silence %x : (!frame, !hop) -> !frame
  %tapered = arith.mulf %recent, %taper : !frame
  %spectrum = lus.composite "rfft"(%tapered) : (!frame) -> !spectrum

  // How far each bin must move: its frequency times (2^(semitones / 12) - 1).
  %per_semitone = arith.constant 0.057762265 : f32  // ln(2) / 12
  %exponent = arith.mulf %semitones, %per_semitone : f32
  %stretch = math.expm1 %exponent : f32
  %stretches = tensor.splat %stretch : !bins
  %frequencies = lus.instance @frequencies(%spectrum) : (!spectrum) -> (!bins)
  %wanted = arith.mulf %frequencies, %stretches : !bins

  // Over a hop, a quarter of a frame, that puts it ahead by a quarter of a turn for each bin.
  %zeros = arith.constant dense<0.0> : !bins
  %quarters = arith.constant dense<0.25> : !bins
  %last_leads = lus.fby %zeros %leads : !bins
  %gained = arith.mulf %wanted, %quarters : !bins
  %ahead = arith.addf %last_leads, %gained : !bins
  %own_leads = func.call @wrapped(%ahead) : (!bins) -> !bins

  // The bins around a peak are one sinusoid, so all do as the peak does.
  %peaks = func.call @nearby_peaks(%spectrum) : (!spectrum) -> tensor<513xindex>
  %moves = func.call @pick(%wanted, %peaks) : (!bins, tensor<513xindex>) -> !bins
  %leads = func.call @pick(%own_leads, %peaks) : (!bins, tensor<513xindex>) -> !bins
  %moved = func.call @move(%spectrum, %moves, %leads) : (!spectrum, !bins, !bins) -> !spectrum

  // Four overlapping squares of the taper add up to 3/2.
  %two_thirds = arith.constant dense<0.66666667> : !frame
  %scaled_taper = arith.mulf %taper, %two_thirds : !frame
  %wave = lus.composite "irfft"(%moved) : (!spectrum) -> !frame
  %grain = arith.mulf %wave, %scaled_taper : !frame
  %y = lus.instance @overlap_add(%grain) : (!frame) -> (!hop)
  lus.yield(%y : !hop)
}

// The exact frequency in each bin, from how far its phase has advanced since the last frame.
lus.node @frequencies(%spectrum: !spectrum) -> (%frequencies: !bins) {
  %per_radian = arith.constant 0.15915494 : f32
  %zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
  %phases = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : !spectrum
    %plain = complex.add %z, %zero : complex<f32>  // In silence, -0 would have the phase π.
    %radians = complex.angle %plain : complex<f32>
    %turns = arith.mulf %radians, %per_radian : f32
    tensor.yield %turns : f32
  } : !bins
  %centres = tensor.generate {
  ^element(%bin: index):
    %v = func.call @to_float(%bin) : (index) -> f32
    tensor.yield %v : f32
  } : !bins
  %zeros = arith.constant dense<0.0> : !bins
  %hops_in_a_frame = arith.constant dense<4.0> : !bins
  %per_hop = arith.divf %centres, %hops_in_a_frame : !bins
  %expected = func.call @wrapped(%per_hop) : (!bins) -> !bins

  %last_phases = lus.fby %zeros %phases : !bins
  %advance = arith.subf %phases, %last_phases : !bins
  %surplus = arith.subf %advance, %expected : !bins
  %drift = func.call @wrapped(%surplus) : (!bins) -> !bins
  %offsets = arith.mulf %drift, %hops_in_a_frame : !bins
  %frequencies = arith.addf %centres, %offsets : !bins
  lus.yield(%frequencies : !bins)
}

// Within half a turn of 0.
func.func @wrapped(%turns: !bins) -> !bins {
  %whole = math.roundeven %turns : !bins
  %rest = arith.subf %turns, %whole : !bins
  return %rest : !bins
}

// For each bin, the strongest within two of it. A sinusoid reaches that far under a Hann window.
func.func @nearby_peaks(%spectrum: !spectrum) -> tensor<513xindex> {
  %powers = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : !spectrum
    %v = func.call @power(%z) : (complex<f32>) -> f32
    tensor.yield %v : f32
  } : !bins
  // The first and last bins are real, so their phases tell no frequency. They are never peaks.
  %inner = tensor.extract_slice %powers[1] [511] [1] : !bins to tensor<511xf32>
  %none = arith.constant dense<-1.0> : tensor<3xf32>
  %padded = tensor.concat dim(0) %none, %inner, %none
      : (tensor<3xf32>, tensor<511xf32>, tensor<3xf32>) -> tensor<517xf32>
  %reach = arith.constant dense<[-2, -1, 0, 1, 2]> : tensor<5xindex>
  %weakest = arith.constant dense<-1.0> : !bins
  %nowhere = arith.constant dense<0> : tensor<513xindex>
  %strongest, %peaks = linalg.generic {
      indexing_maps = [affine_map<(bin, k) -> (bin + k)>, affine_map<(bin, k) -> (k)>,
                       affine_map<(bin, k) -> (bin)>, affine_map<(bin, k) -> (bin)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%padded, %reach : tensor<517xf32>, tensor<5xindex>)
      outs(%weakest, %nowhere : !bins, tensor<513xindex>) {
  ^candidate(%power: f32, %offset: index, %best: f32, %peak: index):
    %bin = linalg.index 0 : index
    %place = arith.addi %bin, %offset : index
    %better = arith.cmpf ogt, %power, %best : f32
    %new_best = arith.select %better, %power, %best : f32
    %new_peak = arith.select %better, %place, %peak : index
    linalg.yield %new_best, %new_peak : f32, index
  } -> (!bins, tensor<513xindex>)
  return %peaks : tensor<513xindex>
}

func.func @pick(%values: !bins, %places: tensor<513xindex>) -> !bins {
  %picked = tensor.generate {
  ^element(%bin: index):
    %place = tensor.extract %places[%bin] : tensor<513xindex>
    %v = tensor.extract %values[%place] : !bins
    tensor.yield %v : f32
  } : !bins
  return %picked : !bins
}

// Turns each bin by its lead, and adds it in at its new place, if that is in the spectrum.
func.func @move(%spectrum: !spectrum, %moves: !bins, %leads: !bins) -> !spectrum {
  // Moving by one bin also turns the middle of the frame by half a turn, which is undone here.
  %halves = arith.constant dense<0.5> : !bins
  %per_turn = arith.constant dense<6.2831853> : !bins
  %steps = math.roundeven %moves : !bins
  %flips = arith.mulf %steps, %halves : !bins
  %flip = func.call @wrapped(%flips) : (!bins) -> !bins
  %turns = arith.addf %leads, %flip : !bins
  %angles = arith.mulf %turns, %per_turn : !bins
  %cosines = math.cos %angles : !bins
  %sines = math.sin %angles : !bins
  %turned = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : !spectrum
    %cos = tensor.extract %cosines[%bin] : !bins
    %sin = tensor.extract %sines[%bin] : !bins
    %rotation = complex.create %cos, %sin : complex<f32>
    %v = complex.mul %z, %rotation : complex<f32>
    tensor.yield %v : complex<f32>
  } : !spectrum

  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 513 : index
  %empty = arith.constant dense<(0.0, 0.0)> : !spectrum
  %whole_steps = arith.fptosi %steps : !bins to tensor<513xi32>
  %offsets = arith.index_cast %whole_steps : tensor<513xi32> to tensor<513xindex>
  %moved = scf.for %bin = %first to %count step %one iter_args(%so_far = %empty) -> !spectrum {
    %offset = tensor.extract %offsets[%bin] : tensor<513xindex>
    %place = arith.addi %bin, %offset : index
    %inside = arith.cmpi ult, %place, %count : index  // A negative place is huge, unsigned.
    %next = scf.if %inside -> !spectrum {
      %z = tensor.extract %turned[%bin] : !spectrum
      %there = tensor.extract %so_far[%place] : !spectrum
      %sum = complex.add %there, %z : complex<f32>
      %added = tensor.insert %sum into %so_far[%place] : !spectrum
      scf.yield %added : !spectrum
    } else {
      scf.yield %so_far : !spectrum
    }
    scf.yield %next : !spectrum
  }
  return %moved : !spectrum
}
