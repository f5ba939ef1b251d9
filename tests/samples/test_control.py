"""The samples on scalars and small matrices."""

import shlex
from datetime import datetime

import numpy as np

from tests.cli import lusc
from tests.samples.running import SAMPLES, assert_close, on_both_backends, run, trace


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


def kalman_in_numpy(accelerations, flags, measured):
    dt, fixes = 0.1, iter(measured)
    b, h = np.array([dt**2 / 2, dt, 0]), np.array([[1.0, 0, 0]])
    f = np.array([[1, dt, -b[0]], [0, 1, -b[1]], [0, 0, 1]])
    q = 0.2**2 * np.outer(b, b) + np.diag([0, 0, 0.001**2])
    x, p, expected = np.zeros(3), np.diag([100.0, 4, 1]), []
    for acceleration, fix in zip(accelerations, flags, strict=True):
        x, p = f @ x + b * acceleration, f @ p @ f.T + q
        if fix:  # In information form, so that no formula is shared with the sample.
            p = np.linalg.inv(np.linalg.inv(p) + h.T @ h)
            x = x + p @ h.T @ (next(fixes) - h @ x)
        expected.append([*x, np.sqrt(p[0, 0])])
    return expected


@on_both_backends
def test_kalman(backend):
    inputs = trace("kalman.csv")
    inputs["fix"] = inputs["fix"] == 1
    out = run("kalman", backend, **inputs)
    assert_close(np.stack(list(out.values()), 1), kalman_in_numpy(*inputs.values()), 1e-4)
    truth = 10 * np.sin(np.arange(1, 201) / 40) ** 2
    assert np.sqrt(np.mean((out["position"] - truth)[100:] ** 2)) < 1  # a fix's own error
    assert abs(out["bias"][-1] - 0.3) < 0.05


def test_kalman_on_two_logs(monkeypatch):
    monkeypatch.chdir(SAMPLES.parent)
    readme = (SAMPLES / "README.md").read_text().replace("\\\n", "")
    (command,) = (line for line in readme.splitlines() if "kalman_imu.csv" in line)
    result = lusc(*shlex.split(command)[1:], "--format", "csv", status=0)
    out = np.loadtxt(result.out.splitlines(), str, delimiter=",", skiprows=1)

    imu = np.loadtxt("samples/data/kalman_imu.csv", str, delimiter=",", skiprows=1)
    gps = np.loadtxt("samples/data/kalman_gps.csv", str, delimiter=",", skiprows=2)
    cycles, fixes = (np.array([*map(datetime.fromisoformat, log[:, 0])]) for log in (imu, gps))
    is_within = (cycles[0] <= fixes) & (fixes <= cycles[-1])
    flags = np.isin(np.arange(len(cycles)), np.searchsorted(cycles, fixes[is_within]))
    expected = kalman_in_numpy(imu[:, 1].astype(float), flags, gps[is_within, 1].astype(float))
    assert out[:, 0].tolist() == imu[:, 0].tolist()
    assert_close(out[:, 1:].astype(float), expected, 1e-4)
    assert f"{np.sum(~is_within)} rows are left out" in result.err
    assert abs(float(out[-1, 3]) - 0.3) < 0.05
