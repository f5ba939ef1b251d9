import numpy as np

from tests.lus.composites.running import Case, check, on_every_backend


@on_every_backend
def test_top_k(backend):
    random, cases = np.random.default_rng(0), []
    for shape, axis, dtype in (((4, 9), 0, "i2"), ((2, 150), 1, "f4")):
        x = random.integers(-5, 5, shape).astype(dtype)
        for sign, options in ((-1, {}), (1, {"smallest": True})):
            places = np.argsort(sign * x, axis, "stable").take(range(4), axis).astype("i4")
            cases.append(Case("top_k", [x], places, {"k": 4, "axis": axis, **options}))
    check(cases, backend)
