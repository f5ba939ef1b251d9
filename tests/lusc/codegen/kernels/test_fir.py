"""FIR filters of narrow integers in blocks, against NumPy."""

import numpy as np
import pytest

import lusc
from lusc.codegen import targets
from lusc.runtime.native import NativeMachine, build

TARGETS = [each.name for each in targets.runnable() if each.vector_bytes]
CASES = [
    # samples, sum, taps, channels, largest tap
    ("int16", "int32", 64, 1, 2**15),
    ("int16", "int32", 9, 3, 2**15),
    ("int8", "int32", 75, 2, 2**7),
    ("int16", "int64", 301, 1, 2**15),
    ("int16", "int64", 33, 1, 2**10),
]


@pytest.mark.parametrize("number", range(len(CASES)))
def test_sums_are_exact_at_full_scale(number):
    narrow, wide, count, channels, most = CASES[number]
    random = np.random.default_rng(number)
    taps = random.integers(-most, most, count).astype(narrow)
    taps[:2] = -most
    limits = np.iinfo(narrow)
    x = random.choice([limits.min, limits.min, limits.max, 3], (600, channels)).astype(narrow)
    text = f"""const h: {narrow}[{count}] = 0^{count};
        node main(x: {narrow}[{channels}]) returns (y: {wide}[{channels}]);
        let y = einsum("k,kc->c", {wide}(reverse(h)), {wide}(window<<{count}>>(x))); tel"""
    program = lusc.loads(text, name="fir.lus", constants={"h": taps})
    target = TARGETS[number % len(TARGETS)]
    assert "lus_fir" in program.compile(target=target).source
    (y,) = NativeMachine(build(program.module, "main", target=target), {}).run([x], len(x))
    exact = [np.convolve(each.astype(np.int64), taps.astype(np.int64))[: len(x)] for each in x.T]
    np.testing.assert_array_equal(y.values.T, np.array(exact).astype(wide))
