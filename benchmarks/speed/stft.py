"""Analysis in frames of 1024 samples, a gain on each bin, and synthesis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

import lusc
from benchmarks.speed.peers import Signal
from benchmarks.speed.racing import Peer, Row, Setting, race

LENGTH, HOP = 1024, 256
FRAMES = 128
"""Few enough for SciPy's arrays to stay in the cache."""

_PROGRAM = """
lus.include "std:rates"

!hop = tensor<256xf32>
!frame = tensor<1024xf32>
!bins = tensor<513xcomplex<f32>>

lus.node @main(%x: !hop) -> (%y: !hop) {
  %taper = lus.weights "stft.npz" "taper" : !frame
  %gains = lus.weights "stft.npz" "gains" : tensor<513xf32>
  %silence = arith.constant dense<0.0> : !frame
  %frame = lus.window %silence %x : (!frame, !hop) -> !frame
  %tapered = arith.mulf %frame, %taper : !frame
  %spectrum = lus.composite "rfft"(%tapered) : (!frame) -> !bins
  %shaped = tensor.generate {
  ^element(%bin: index):
    %z = tensor.extract %spectrum[%bin] : !bins
    %gain = tensor.extract %gains[%bin] : tensor<513xf32>
    %re = complex.re %z : complex<f32>
    %im = complex.im %z : complex<f32>
    %new_re = arith.mulf %re, %gain : f32
    %new_im = arith.mulf %im, %gain : f32
    %new = complex.create %new_re, %new_im : complex<f32>
    tensor.yield %new : complex<f32>
  } : !bins
  %back = lus.composite "irfft"(%shaped) : (!bins) -> !frame
  %y = lus.instance @overlap_add(%back) : (!frame) -> (!hop)
  lus.yield(%y : !hop)
}
"""


def there_and_back(setting: Setting) -> list[Row]:
    random = np.random.default_rng(0)
    x = random.standard_normal((FRAMES, HOP), np.float32)
    taper = np.hanning(LENGTH + 1)[:-1].astype(np.float32)
    gains = random.random(LENGTH // 2 + 1, np.float32)
    np.savez(setting.folder / "stft.npz", taper=taper, gains=gains)
    ours = setting.instantiate(lusc.loads(_PROGRAM, folder=setting.folder))
    frames = sliding_window_view(np.pad(x.ravel(), (LENGTH - HOP, 0)), LENGTH)[::HOP]
    tapered = frames * taper

    def in_bulk() -> Signal:
        back = np.asarray(fft.irfft(np.asarray(fft.rfft(frames * taper)) * gains))
        y = back[:, :HOP].copy()
        for age in range(1, LENGTH // HOP):
            y[age:] += back[:-age, age * HOP : (age + 1) * HOP]
        return y

    peers = [
        Peer("scipy.fft in bulk", in_bulk, 2),
        Peer("its two transforms alone", lambda: fft.irfft(fft.rfft(tapered)), same_result=False),
    ]
    name = f"STFT {LENGTH} and inverse"
    return race(setting, name, FRAMES, lambda: ours.run({"x": x})["y"].values, peers)
