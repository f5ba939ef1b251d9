import numpy as np
import pytest
from scipy import fft

from lus import composites
from tests.lus.composites.running import Case, check, check_decomposition, on_every_backend

SHAPES = [(1,), (2,), (3,), (6,), (2, 3, 8), (17,), (0, 4), (2, 45), (64,), (202,), (400,)]


def cases_of(shape, real, is_plain_sum=False):
    """The spectrum is any at all: `irfft` must ignore the imaginary parts that cannot exist."""
    random, length = np.random.default_rng(0), shape[-1]
    x = random.normal(size=shape).astype(real)
    spectrum = fft.rfft(x.astype(float))
    complex_ = np.result_type(real, np.complex64)
    z = (spectrum + 1j * random.normal(size=spectrum.shape)).astype(complex_)
    error = 16 * np.finfo(real).eps
    if is_plain_sum:  # n roundings in a row, in f64, where an FFT has log n.
        error += np.sqrt(length) * np.finfo(float).eps
    return [
        Case("rfft", [x], spectrum.astype(complex_), {}, error * np.sqrt(length)),
        Case("irfft", [z], fft.irfft(z.astype(complex), length).astype(real), {}, error),
    ]


@on_every_backend
@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_transforms(backend, real):
    check([case for shape in SHAPES for case in cases_of(shape, real, backend == "mlir")], backend)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_decompositions_on_the_evaluator(shape):
    for case in cases_of(shape, np.float32):
        check_decomposition(case)


def test_a_decomposition_does_not_grow_with_the_length():
    def size(case):
        block = composites.builtin(case.name).decompose(*case.signature)
        return sum(1 for _ in block.walk())

    short, long = (cases_of((length,), np.float32) for length in (8, 10_007))
    assert list(map(size, short)) == list(map(size, long))
