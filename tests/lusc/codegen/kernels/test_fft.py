import numpy as np
import pytest

from lusc.codegen import c
from lusc.codegen.ir.ops import Fft
from lusc.codegen.ir.values import View
from lusc.codegen.kernels import fft
from tests.lusc.codegen.kernels.rig import Rig
from tests.machines import MICROCONTROLLERS, TARGETS

F32, F64 = np.dtype("f4"), np.dtype("f8")
ROWS = 2


def check(rig, problems, folder, **options):
    random, outputs = np.random.default_rng(0), []
    for length, dtype in problems:
        signal = random.standard_normal((ROWS, length), dtype)
        spectrum = random.standard_normal((ROWS, 2 * (length // 2 + 1)), dtype)
        there = np.fft.rfft(signal.astype(float)).view(float)
        back = np.fft.irfft(spectrum.astype(float).view(complex), length)
        for inverse, given, expected in (False, signal, there), (True, spectrum, back):
            source = View.of(rig.value(given), given.shape)
            result = rig.value(np.full(expected.shape, np.nan, dtype))
            op = Fft(inverse, ROWS, length, source, result)
            rig.body.append(c.Compound(fft.kernel(op, rig.target).write(rig)))
            outputs.append((op, expected))
    arrays = rig.run(folder, **options)
    for op, expected in outputs:
        actual = arrays[rig.address(View.of(op.result, expected.shape))]
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        assert error < 4 * np.finfo(op.result.dtype).eps, op


@pytest.mark.parametrize("target", TARGETS + MICROCONTROLLERS)
def test_powers_of_two_mixed_radices_and_large_primes(target, tmp_path):
    check(Rig(target), [(1024, F32), (400, F32), (34, F32), (128, F64), (45, F64)], tmp_path)


def test_every_short_length(tmp_path):
    check(Rig("portable"), [(length, F64) for length in range(2, 41)], tmp_path, flags=["-O0"])


@pytest.mark.parametrize("target", ["host", "sse2"])
def test_awkward_lengths_stay_within_their_memory(target, tmp_path):
    problems = [(2, F32), (32, F32), (36, F64), (77, F32), (104, F32), (1009, F32), (16384, F64)]
    check(Rig(target), problems, tmp_path, flags=["-O0"], sanitize=True)
