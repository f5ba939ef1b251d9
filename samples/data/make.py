"""Writes the seeded weights and the example traces in this folder."""

import csv
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from safetensors.numpy import save_file

Columns = Mapping[str, Sequence[Any]]

WEIGHTS = {
    # file: {key: (shape, standard deviation)}
    "speech_gate": {"input": ((24, 12), 0.02), "recurrent": ((24, 8), 0.35)},
    "causal_conv": {
        "layer1": ((3, 1, 8), 0.6),
        "layer2": ((3, 8, 8), 0.2),
        "layer3": ((3, 8, 8), 0.2),
        "mix": ((8,), 0.1),
    },
}


def edge(_: Generator) -> Columns:
    return {"x": [1, 0, 0, 1, 1, 0, 1, 0, 1, 1]}


def pid(_: Generator) -> Columns:
    """A step in the setpoint, and later one in the load."""
    return {"setpoint": [0] * 5 + [1] * 155, "load": [0] * 80 + [0.5] * 80}


def kalman(random: Generator, cycles: int = 200) -> Columns:
    """The position is 10 sin²(t / 4), and the accelerometer reads 0.3 m/s² too much."""
    time = np.arange(1, cycles + 1) / 10
    acceleration = 1.25 * np.cos(time / 2) + random.normal(0.3, 0.2, cycles)
    position = 10 * np.sin(time / 4) ** 2 + random.normal(0, 1, cycles)
    fix = random.random(cycles) < 0.15
    measured = [x if present else "" for x, present in zip(position.round(2), fix, strict=True)]
    return {"acceleration": list(acceleration.round(3)), "fix": list(1 * fix), "measured": measured}


def kalman_logs(random: Generator, cycles: int = 200) -> dict[str, Columns]:
    """The same motion, as an accelerometer logs it in UTC and a receiver in its local time."""
    start = datetime(2024, 6, 1, 10, tzinfo=UTC)

    def stamps(seconds: Any, hours: int) -> list[str]:
        moments = (start + timedelta(milliseconds=round(1000 * time)) for time in seconds)
        zone = timezone(timedelta(hours=hours))
        return [moment.astimezone(zone).isoformat(timespec="milliseconds") for moment in moments]

    time = np.arange(1, cycles + 1) / 10
    acceleration = 1.25 * np.cos(time / 2) + random.normal(0.3, 0.2, cycles)
    # The receiver starts sooner, stops later, and loses the sky for three seconds.
    fixes = np.arange(-1, time[-1] + 1, 0.7)
    fixes = (fixes + random.uniform(0, 0.05, len(fixes)))[(fixes < 8) | (fixes > 11)]
    position = 10 * np.sin(fixes / 4) ** 2 + random.normal(0, 1, len(fixes))
    return {
        "kalman_imu": {"t": stamps(time, 0), "a_x [m s^-2]": list(acceleration.round(3))},
        "kalman_gps": {
            "stamp": ["", *stamps(fixes, 2)],
            "north": ["m", *position.round(2)],
            "satellites": ["", *random.integers(5, 12, len(fixes))],
        },
    }


def online_learning(random: Generator, cycles: int = 120) -> Columns:
    """Three clouds of points, of which about a third come with their label."""
    classes = random.integers(0, 3, cycles)
    points = random.normal(np.array([[2, 0], [-1, 2], [-1, -2]])[classes], 0.7).round(2)
    labelled = random.random(cycles) < 1 / 3
    return {
        "x[0]": list(points[:, 0]),
        "x[1]": list(points[:, 1]),
        "labelled": list(1 * labelled),
        "label": [c if known else "" for c, known in zip(classes, labelled, strict=True)],
    }


def write_csv(path: Path, columns: Columns) -> None:
    with path.open("w", newline="") as file:
        rows = zip(*columns.values(), strict=True)
        csv.writer(file, lineterminator="\n").writerows([list(columns), *rows])


def main(folder: Path) -> None:
    random = np.random.default_rng(0)

    def normal(shape: tuple[int, ...], deviation: float = 1) -> Any:
        return random.normal(0, deviation, shape).astype(np.float32)

    for name, tensors in WEIGHTS.items():
        weights = {key: normal(*layout) for key, layout in tensors.items()}
        save_file(weights, folder / f"{name}.safetensors")
    for trace in (edge, pid, kalman, online_learning):
        write_csv(folder / f"{trace.__name__}.csv", trace(random))
    for name, columns in kalman_logs(np.random.default_rng(1)).items():
        write_csv(folder / f"{name}.csv", columns)
    np.savez(folder / "lstm.npz", x=normal((12, 40)), out=np.arange(12) % 4 == 3)
    np.save(folder / "experts.npy", normal((12, 32)))


if __name__ == "__main__":
    main(Path(__file__).parent)
