"""The samples on scalars and small matrices."""

import numpy as np

from tests.samples.running import assert_close, on_both_backends, run, trace


@on_both_backends
def test_counter(backend):
    assert run("counter", backend, cycles=50)["n"].tolist() == list(range(50))


@on_both_backends
def test_edge(backend):
    x = np.random.default_rng(0).random(100) < 0.5
    x[0] = True
    rises = np.diff(x.astype(int), prepend=1) == 1
    out = run("edge", backend, x=x)
    assert out["rise"].tolist() == rises.tolist()
    assert out["count"].tolist() == list(range(1, rises.sum() + 1))


@on_both_backends
def test_pid(backend):
    inputs = trace("pid.csv")
    speed = previous = torque = integral = 0.0
    expected = []
    for setpoint, load in zip(inputs["setpoint"].tolist(), inputs["load"].tolist(), strict=True):
        error = setpoint - speed
        wanted = 4 * error + integral + 0.25 * error - 8 * (speed - previous)
        drive = min(max(wanted, -2), 2)
        # The integral gives up what the limit cut off, but no more than it would have gained.
        integral += np.median([0, 0.25 * error, 0.25 * error + drive - wanted])
        expected.append((speed, drive))
        previous, speed = speed, 0.95 * speed + 0.05 * (torque - load)
        torque = 0.8 * torque + 0.2 * drive
    out = run("pid", backend, **inputs)
    assert_close(np.stack([out["speed"], out["drive"]], 1), expected)
    assert out["drive"].max() == 2 and out["speed"].max() < 1.1
    assert_close(out["speed"][[79, -1]], [1, 1], 0.01)


@on_both_backends
def test_kalman(backend):
    inputs = trace("kalman.csv")
    inputs["fix"] = inputs["fix"] == 1
    dt, fixes = 0.1, iter(inputs["measured"])
    b, h = np.array([dt**2 / 2, dt, 0]), np.array([[1.0, 0, 0]])
    f = np.array([[1, dt, -b[0]], [0, 1, -b[1]], [0, 0, 1]])
    q = 0.2**2 * np.outer(b, b) + np.diag([0, 0, 0.001**2])
    x, p, expected = np.zeros(3), np.diag([100.0, 4, 1]), []
    for acceleration, fix in zip(inputs["acceleration"], inputs["fix"], strict=True):
        x, p = f @ x + b * acceleration, f @ p @ f.T + q
        if fix:  # In information form, so that no formula is shared with the sample.
            p = np.linalg.inv(np.linalg.inv(p) + h.T @ h)
            x = x + p @ h.T @ (next(fixes) - h @ x)
        expected.append([*x, np.sqrt(p[0, 0])])
    out = run("kalman", backend, **inputs)
    assert_close(np.stack(list(out.values()), 1), expected, 1e-4)
    truth = 10 * np.sin(np.arange(1, 201) / 40) ** 2
    assert np.sqrt(np.mean((out["position"] - truth)[100:] ** 2)) < 1  # a fix's own error
    assert abs(out["bias"][-1] - 0.3) < 0.05
