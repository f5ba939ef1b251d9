import numpy as np
import pytest
from scipy import special

from lusc.codegen import c
from tests.lusc.codegen.kernels.rig import Rig
from tests.machines import TARGETS

FUNCTIONS = {
    "exp": np.exp,
    "expm1": np.expm1,
    "tanh": np.tanh,
    "sigmoid": special.expit,
    "log": np.log,
    "log2": np.log2,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "erf": special.erf,
}
FLOAT = np.finfo(np.float32)
EDGES = np.array([0, FLOAT.smallest_subnormal, FLOAT.tiny, 1, FLOAT.max, np.inf, np.nan], "f4")


def arguments(count):
    """Every exponent, the range that models use, each function's thresholds, and all pairs of edges."""
    random = np.random.default_rng(0)
    everywhere = random.integers(2**32, size=(2, count), dtype="u4").view("f4")
    usual = random.standard_normal((2, count), "f4") * 4
    marks = np.array(
        [1, 4, 10, 20, 87.33655, 88.72284, 103.97208, 12000, *(np.arange(1, 8000) * np.pi / 2)],
        "f4",
    )
    near = (marks.view("i4")[:, None] + np.arange(-1, 2, dtype="i4")).view("f4").ravel()
    signed = np.concatenate([EDGES, -EDGES])
    pairs = np.reshape(np.meshgrid(signed, signed), (2, -1))
    both = np.concatenate([pairs, [near, near], [-near, near], usual, everywhere], axis=1)
    return both[:, : both.shape[1] // 16 * 16]


@pytest.fixture(scope="module", params=TARGETS)
def results(request, tmp_path_factory):
    """For each function, its arguments and what its vector and its scalar form made of them."""
    rig = Rig(request.param)
    for header in "erf.h", "log.h", "trig.h":
        rig.include(header)
    values = arguments(20_000 if request.param == "neon" else 200_000)
    inputs, i, names = [rig.array(row) for row in values], c.Name("i"), {}
    for name in FUNCTIONS:
        used = inputs[: 1 + (name == "atan2")]
        vector, scalar = names[name] = rig.array(values[0]), rig.array(values[0])
        computed = c.call(f"lus_vf32_{name}", *(c.call("lus_vf32_load", x + i) for x in used))
        stored = c.Do(c.call("lus_vf32_store", vector + i, computed))
        alone = c.Assign(scalar[i], c.call(f"lus_f32_{name}", *(x[i] for x in used)))
        rig.body += [
            c.For("i", 0, values.shape[1], [stored], rig.target.lanes(4)),
            c.For("i", 0, values.shape[1], [alone]),
        ]
    arrays = rig.run(tmp_path_factory.mktemp("math"))
    return {
        name: (values[: 1 + (name == "atan2")], arrays[vector], arrays[scalar])
        for name, (vector, scalar) in names.items()
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_within_four_ulp_with_the_edges_of_the_c_library(results, name):
    values, vector, scalar = results[name]
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[name](*values.astype(float))
        rounded = exact.astype("f4")
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(vector[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(vector[finite]), np.signbit(rounded[finite]))
    np.testing.assert_array_equal(vector, scalar)
    # A subnormal result may be flushed.
    ulp = np.ldexp(1.0, np.frexp(exact[finite])[1] - 24)
    allowed = np.where(abs(exact[finite]) < FLOAT.tiny, FLOAT.tiny, 4 * ulp)
    assert (abs(vector[finite] - exact[finite]) <= allowed).all()
