"""The part `control`, against SciPy, NumPy and closed forms."""

import numpy as np
import pytest
from scipy import linalg, signal

from tests.lusc.lustre.library.bench import Bench, assert_close, hard_signal, on_both_backends
from tests.lusc.lustre.sources import program
from tests.programs import trace

RANDOM = np.random.default_rng(4)
X = hard_signal(200, 2).copy()
POINTS = [-5.0, -4.5, -1.0, 0.0, 2.0, 3.0, 7.5]
VALUES = [1.0, -2.0, 0.1, 4.0, 4.0, -1.0, 0.3]


def accumulated(step):
    def apply(x):
        ys = [0 * x[0]]
        for each in x:
            ys.append(step(ys[-1], each))
        return np.array(ys[1:])

    return apply


def slope(x, dt):
    return np.diff(x, axis=0, prepend=x[:1]) / dt


USES = {
    "integrator(x, 0.5, -1000.0, 1000.0)": lambda x: np.cumsum(x, axis=0) / 2,
    "integrator(x, 0.5, -2.0, 9.0)": accumulated(lambda y, x: np.clip(y + x / 2, -2, 9)),
    "derivative(x, 0.25)": lambda x: slope(x, 0.25),
    "pid(1.0, x, 2.0, 3.0, 0.5, 0.1, -1.0e4, 1.0e4)": lambda x: (
        2 * (1 - x) + 0.3 * np.cumsum(1 - x, axis=0) - 0.5 * slope(x, 0.1)
    ),
    "rate_limit(x, 0.5, 0.25)": accumulated(lambda y, x: y + np.clip(x - y, -0.25, 0.5)),
    "dead_band(x, 2.0)": lambda x: np.sign(x) * np.maximum(abs(x) - 2, 0),
    "lookup(x, points, values)": lambda x: np.interp(x, POINTS, VALUES),
    "lookup(x, points[:2], values[:2])": lambda x: np.interp(x, POINTS[:2], VALUES[:2]),
    "lookup(x, points[:4], values[:4])": lambda x: np.interp(x, POINTS[:4], VALUES[:4]),
}
NAMES = {use: f"y{number}" for number, use in enumerate(USES)}


def bench(type, x):
    uses = {name: (type, use) for use, name in NAMES.items()}
    return Bench("control", f"x: {type}", uses, {"x": x}, points=POINTS, values=VALUES)


BENCHES = {"scalar": bench("f32", X[:, 0]), "channels": bench("f32[2]", X)}


@on_both_backends
@pytest.mark.parametrize("shape", BENCHES)
@pytest.mark.parametrize("use", USES)
def test_a_node_is_its_formula(use, shape, backend):
    expected = USES[use](np.float64(BENCHES[shape].inputs["x"]))
    assert_close(BENCHES[shape].outputs(backend)[NAMES[use]], expected)


@on_both_backends
def test_lookup_beyond_all_numbers(backend):
    x = np.float32([-np.inf, np.inf, np.nan, *POINTS])
    y = BENCHES["scalar"].run(backend, {"x": x})[NAMES["lookup(x, points, values)"]]
    np.testing.assert_array_equal(y, np.float32(np.interp(x, POINTS, VALUES)))


@on_both_backends
def test_a_pid_reaches_its_limit_and_leaves_it_at_once(backend):
    source = """
        open control;
        node main(goal: real) returns (u: real);
        let u = pid(goal, 0.0, 0.25, 0.5, 0.0, 1.0, -1.0, 1.0); tel
    """
    u = trace(program(source), backend, goal=[1.0] * 50 + [-1.0] * 50 + [1.0])["u"]
    assert u == [0.75] + [1.0] * 49 + [0.0, -0.5] + [-1.0] * 48 + [0.0]


MODEL = {
    "A": np.array([[0.9, 0.2, 0.0], [-0.1, 0.8, 0.3], [0.0, 0.1, 0.7]]),
    "B": RANDOM.standard_normal((3, 2)),
    "H": RANDOM.standard_normal((2, 3)),
    "D": RANDOM.standard_normal((2, 2)),
    "Q": np.diag([0.1, 0.2, 0.3]),
    "R": np.array([[1.0, 0.4], [0.4, 2.0]]),
    "x0": np.array([1.0, 2.0, 3.0]),
    "P0": 5 * np.eye(3),
}
SEEN = (RANDOM.random(len(X)) < 0.5) | (np.arange(len(X)) > 120)
Z = RANDOM.standard_normal((SEEN.sum(), 2))
ESTIMATOR = f"""
    open control;
    {" ".join(f"const {name} = {value.tolist()};" for name, value in MODEL.items())}
    node main(u: real[2]; seen: bool; z: real[2] when seen)
    returns (y: real[2]; x: real[3]; P: real[3, 3]);
    let
      y = state_space(u, A, B, H, D);
      (x, P) = kalman(u, seen, z, A, B, Q, H, R, x0, P0);
    tel
"""


@on_both_backends
def test_state_space_and_kalman(backend):
    a, b, h, d, q, r, x, p = MODEL.values()
    u = np.float64(X)
    out = program(ESTIMATOR).instantiate(backend=backend).run({"u": u, "seen": SEEN, "z": Z})
    assert_close(out["y"].values, signal.dlsim((a, b, h, d, 1), u)[1], 1e-12)

    estimates, measurements = [], iter(Z)
    for drive, seen in zip(u, SEEN, strict=True):
        x, p = a @ x + b @ drive, a @ p @ a.T + q
        if seen:  # In the information form, which shares no step with the node's.
            before = np.linalg.solve(p, x)
            p = np.linalg.inv(np.linalg.inv(p) + h.T @ np.linalg.solve(r, h))
            x = p @ (before + h.T @ np.linalg.solve(r, next(measurements)))
        estimates.append(x)
    assert_close(out["x"].values, estimates, 1e-12)
    settled = a @ out["P"].values[-1] @ a.T + q
    assert_close(settled, linalg.solve_discrete_are(a.T, h.T, q, r), 1e-9)
