"""What several samples compute, in NumPy and in f64, for the tests' own versions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal


def frames(x, length, hop):
    """The last `length` samples after each whole hop."""
    return sliding_window_view(np.pad(x.astype(float), (length - hop, 0)), length)[::hop]


def spectra(x, length, hop):
    return np.fft.rfft(frames(x, length, hop) * signal.get_window("hann", length))


def mel_bank(bands, frequencies, low, high):
    def mel(hz):
        return 2595 * np.log10(1 + hz / 700)

    corners = np.linspace(mel(low), mel(high), bands + 2)
    return np.array(
        [np.interp(mel(frequencies), corners[b : b + 3], [0, 1, 0]) for b in range(bands)]
    )


def random_weights(seed, rows, columns):
    mixer = 6364136223846793005
    row, column = np.indices((rows, columns)).astype(object)
    mixed = ((seed * mixer + row) * mixer + column) * mixer % 2**64
    top = (mixed ^ mixed >> 32) * mixer % 2**64 >> 32
    return top.astype(np.uint32).view(np.int32) / 2.0**34
