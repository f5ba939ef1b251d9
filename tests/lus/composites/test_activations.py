import ml_dtypes
import numpy as np
from scipy import special

from tests.lus.composites.running import Case, check, on_every_backend
from tests.lusc.numerics.harness import FLOATS


def case(name, x, exact, ulps, **attributes):
    """Half precision is computed in f32, so it gets one ulp."""
    info = ml_dtypes.finfo(x.dtype)
    allowed = (1 if x.itemsize == 2 else ulps) * float(info.eps) * exact + float(info.tiny)
    return Case(name, [x], exact.astype(x.dtype), attributes, allowed)


@on_every_backend
def test_sigmoid(backend):
    cases = []
    for dtype in FLOATS.values():
        largest = float(ml_dtypes.finfo(dtype).max)
        ends = [largest, -largest, np.inf, -np.inf, np.nan]
        for x in (np.concatenate([np.linspace(-110, 40, 301), ends]).astype(dtype), dtype(0.3)):
            cases.append(case("sigmoid", x, special.expit(x.astype(float)), 4))
    check(cases, backend)


@on_every_backend
def test_softmax(backend):
    random, cases = np.random.default_rng(0), []
    for dtype, axis in zip(FLOATS.values(), (0, 1, -1, -2), strict=True):
        largest = float(ml_dtypes.finfo(dtype).max)
        ordinary = random.integers(-40, 40, (3, 5, 18)) / 8 + 100
        extreme = np.array([[largest, -largest, largest], [-largest] * 3, [0, -np.inf, 0]])
        for x, options in ((ordinary, {"axis": axis}), (extreme, {}), (ordinary[0, 0, :1], {})):
            x = x.astype(dtype)
            with np.errstate(over="ignore"):
                exact = special.softmax(x.astype(float), options.get("axis", -1))
            cases.append(case("softmax", x, exact, 8, **options))
    check(cases, backend)
