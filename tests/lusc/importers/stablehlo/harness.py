"""Running a node beside JAX."""

import ml_dtypes
import numpy as np

from tests.support import tool

BACKENDS = ["reference", "native"]


def instantiate(program, backend):
    if backend == "native":
        tool("cc")
    return program.instantiate(backend=backend)


def assert_same(ours, theirs, what=""):
    """Integers exactly; floats to a few roundings, counted from the largest finite value."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), what
    if theirs.dtype.kind in "biu":
        np.testing.assert_array_equal(ours, theirs, what)
        return
    epsilon = float(ml_dtypes.finfo(theirs.dtype).eps)
    ours, theirs = (
        x.astype(np.complex128 if x.dtype.kind == "c" else float) for x in (ours, theirs)
    )
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    roundings = 2 if epsilon > 1e-5 else 16
    np.testing.assert_allclose(ours, theirs, 0, roundings * epsilon * scale, err_msg=what)


def normal(*shape, seed=0, dtype=np.float32):
    random = np.random.default_rng([seed, *shape])
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return np.asarray(values).astype(dtype)
