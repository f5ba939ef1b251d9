"""What users stored with a release opens whole."""

import pickle

import numpy as np
import pytest

import lusc
from tests import cli
from tests.released.stored import V1, assert_goes_on_as_released

BACKENDS = ["reference", "native"]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "form", ["written", "custom", "generic", "clocked", "clocked-generic", "inlined"]
)
def test_ir(form, backend):
    assert_goes_on_as_released(lusc.load(V1 / f"{form}.mlir").instantiate(backend=backend))


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_imported_model_keeps_its_weights_and_its_signed_ports(backend):
    got = (
        lusc.load(V1 / "model.mlir")
        .instantiate(backend=backend)
        .run({"x": np.load(V1 / "model-inputs.npy")})
    )
    expected = np.load(V1 / "model-outputs.npz")
    np.testing.assert_allclose(got["y"].values, expected["y"], atol=1e-6)
    assert expected["q"].min() < 0
    np.testing.assert_array_equal(got["q"].values, expected["q"], strict=True)


def test_an_imported_model_still_verifies():
    cli.lusc(
        "verify",
        V1 / "model.mlir",
        "--against",
        V1 / "model.onnx",
        "-i",
        V1 / "model-inputs.npy",
        status=0,
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "npy", "npz", "wav"])
def test_traces(suffix, tmp_path):
    (tmp_path / "back.mlir").write_text(
        "lus.node @main(%y: f32) -> (%x: f32) { lus.yield(%y : f32) }"
    )
    cli.lusc(
        "run",
        tmp_path / "back.mlir",
        "-i",
        V1 / f"trace.{suffix}",
        "-o",
        tmp_path / "x.npy",
        status=0,
    )
    np.testing.assert_array_equal(
        np.load(tmp_path / "x.npy"), np.load(V1 / "inputs.npz")["x"], strict=True
    )


def test_a_waveform_is_written_as_it_was(tmp_path):
    cli.lusc(
        "run",
        V1 / "echo.mlir",
        "-i",
        V1 / "inputs.npz",
        "--cycles",
        4,
        "-o",
        tmp_path / "trace.vcd",
        status=0,
    )
    new, old = (
        (folder / "trace.vcd").read_text().partition("$timescale")[2] for folder in (tmp_path, V1)
    )
    assert old and new == old


def unpickled(name):
    return pickle.loads((V1 / f"{name}.pickle").read_bytes())


def test_a_pickled_program():
    assert_goes_on_as_released(unpickled("program").instantiate(backend="reference"))


def test_a_pickled_program_keeps_its_warnings():
    (warning,) = unpickled("warned").diagnostics
    assert (str(warning.code), warning.is_error) == ("uninitialized", False)
    assert warning.message and warning.span.line and warning.help


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pickle_of_a_fresh_instance(backend):
    instance = unpickled(f"fresh-{backend}")
    assert instance.backend == backend
    assert_goes_on_as_released(instance)
