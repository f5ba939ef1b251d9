"""A state starts from its default in the model, and `verify` holds the node to that."""

import re

import onnx
import pytest

import lusc
from tests import cli


def model_with(default, shape="2"):
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[{shape}] x, float[{shape}] h) => (float[{shape}] y, float[{shape}] next)
        <float[2] h = {{{default}}}> {{ next = Add(h, x) y = Identity(next) }}""")


@pytest.mark.parametrize(
    ("model", "options", "first"),
    [
        (model_with("10, 20"), {}, [11, 21]),
        (model_with("10, 20", "N"), {}, [11, 21]),
        (model_with("10, 20"), {"initial": {"h": 5}}, [6, 6]),
        (model_with("7, 7", "N"), {"shapes": {"x": [3]}}, [8, 8, 8]),
    ],
)
def test_the_first_output(model, options, first):
    imported = lusc.import_model(model, state={"h": "next"}, **options)
    instance = imported.instantiate(backend="reference")
    assert instance.step({"x": [1] * len(first)})["y"].tolist() == first


def test_a_default_of_another_shape_is_refused():
    with pytest.raises(lusc.Error, match="the first `h` has the shape 2, not 3"):
        lusc.import_model(model_with("1, 2", "N"), state={"h": "next"}, shapes={"x": [3]})


def imported_beside_its_model(folder, default, initial):
    onnx.save(model_with("10, 20"), folder / "m.onnx")
    lusc.import_model(model_with(default), folder / "m.mlir", state={"h": "next"}, initial=initial)
    return folder / "m.mlir", folder / "m.onnx"


@pytest.mark.parametrize(
    ("default", "initial", "status"),
    [("10, 20", None, 0), ("0, 0", None, 1), ("1, 2", None, 1), ("10, 20", {"h": 5}, 0)],
)
def test_verify_takes_the_default_from_the_model(tmp_path, default, initial, status):
    node, model = imported_beside_its_model(tmp_path, default, initial)
    cli.lusc("verify", node, "--against", model, status=status)


@pytest.mark.parametrize(("start", "status"), [(5, 0), (0, 1)])
def test_verify_of_a_file_that_does_not_record_chosen_starts(tmp_path, start, status):
    """The first release wrote those. It started a state from zeros unless told otherwise."""
    node, model = imported_beside_its_model(tmp_path, "10, 20", {"h": start})
    text, count = re.subn(r', initial = \["h"\]', "", node.read_text())
    assert count == 1
    node.write_text(text)
    cli.lusc("verify", node, "--against", model, status=status)
