import io
import pickle

import numpy as np
import pytest

from tests.lusc.traces.echo import SAMPLED, echo

MATRICES = echo(x="tensor<2x3xf32>")
VALUES = np.arange(700 * 6, dtype=np.float32).reshape(700, 2, 3)
"""Longer than a chunk of the interpreter."""


@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<u2"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_any_byte_order_and_memory_order(bench, dtype, order, save):
    file = io.BytesIO()
    save(file, VALUES.astype(dtype, order=order))
    bench.run(MATRICES, "-i", f"x={bench.write('in', file.getvalue())}", "-o", "out.npy")
    result = np.load("out.npy")
    assert result.dtype == np.float32 and np.array_equal(result, VALUES)


def test_an_archive_holds_each_port_on_its_ticks(bench):
    np.savez("in.npz", c=[True, False, True], x=[[4.0], [6.0]], unused=["a"])
    assert bench.columns(SAMPLED, "-i", "in.npz", "-o", "out.npz") == {"y": [4, None, 6]}
    with np.load("out.npz") as archive:
        assert list(archive) == ["y"] and archive["y"].tolist() == [4, 6]


def test_an_array_can_be_piped_in(bench):
    file = io.BytesIO()
    np.save(file, [1, 2])
    assert bench.columns(echo(x="i8"), "-i", "-", stdin=file.getvalue()) == {"x": [1, 2]}


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_nothing_is_unpickled(bench):
    np.save("in.npy", np.array([Trap()]))
    assert "pickled objects" in bench.refusal(echo(x="f32"), "-i", "in.npy")
    bench.write("in.npy", pickle.dumps(Trap()))
    assert "in.npy" in bench.refusal(echo(x="f32"), "-i", "in.npy")
    assert bench.files() == ["in.npy"]


@pytest.mark.parametrize(
    ("type", "array", "words"),
    [
        ("i8", np.arange(400) - 100, "%x, tick 228: 128 does not fit i8"),
        ("i16", np.r_[np.zeros(300), 0.5], "tick 300: 0.5 does not fit i16"),
        ("f32", np.array([1e39]), "does not fit f32"),
        ("f32", np.array([1j]), "does not fit f32"),
        ("f32", np.array(["1"]), "not plain numbers"),
        ("f32", np.float32(1), "the shape (ticks,), not ()"),
        ("tensor<2x3xf32>", np.zeros((4, 3, 2)), "the shape (ticks, 2, 3), not (4, 3, 2)"),
    ],
)
def test_what_does_not_fit_is_refused(bench, type, array, words):
    np.save("in.npy", array)
    assert words in bench.refusal(echo(x=type), "-i", "in.npy", "-o", "out.npy")
    assert bench.files() == ["in.npy"]


def test_damage_is_noticed(bench):
    np.save("in.npy", VALUES)
    bench.write("in.npy", (bench.folder / "in.npy").read_bytes()[:-1])
    assert "cut short" in bench.refusal(MATRICES, "-i", "in.npy")
    np.savez("in.npz", x=VALUES)
    data = bytearray((bench.folder / "in.npz").read_bytes())
    data[len(data) // 2] ^= 1
    assert "damaged" in bench.refusal(MATRICES, "-i", bench.write("in.npz", bytes(data)))


def test_arrays_saved_one_after_another_are_refused(bench):
    with (bench.folder / "in.npy").open("wb") as file:
        np.save(file, [1.0, 2.0])
        np.save(file, [3.0])
    assert "follow the 2 ticks" in bench.refusal(echo(x="f32"), "-i", "in.npy")


def test_two_arrays_for_one_port_are_refused(bench):
    np.savez("in.npz", **{"X": [1.0], "%x": [2.0]})
    assert "several arrays for %x" in bench.refusal(echo(x="f32"), "-i", "in.npz")


def test_a_checksum_is_compared_even_if_the_run_ends_early(bench):
    np.savez("in.npz", x=np.full(10_000, 1.5))
    data = (bench.folder / "in.npz").read_bytes()
    bench.write("in.npz", data.replace(np.float64(1.5).tobytes(), bytes(8), 1))
    assert "CRC" in bench.refusal(echo(x="f32"), "-i", "in.npz", "--cycles", 2)
