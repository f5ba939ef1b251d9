"""Links to external data are followed, as long as they stay in the model's folder."""

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import lusc
from tests.lusc.importers.onnx.harness import model_of

WEIGHTS = np.arange(512, dtype=np.float32)


@pytest.fixture
def store(tmp_path):
    for name in ("store", "links", "elsewhere"):
        (tmp_path / name).mkdir()
    model = model_of([make_node("Mul", ["x", "w"], ["y"])], {"x": WEIGHTS}, ["y"], {"w": WEIGHTS})
    onnx.save(model, tmp_path / "store/m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "links/m.onnx").symlink_to("../store/m.onnx")
    return tmp_path / "store"


def assert_imports(path):
    instance = lusc.import_model(path).instantiate(backend="reference")
    np.testing.assert_array_equal(instance.step({"x": WEIGHTS})["y"], WEIGHTS**2)


def test_model_and_data_may_be_links_into_one_store(store):
    (store / "m.data").rename(store / "blob")
    (store / "../links/m.data").symlink_to("../store/blob")
    assert_imports(store / "../links/m.onnx")


def test_the_model_alone_may_be_a_link(store):
    assert_imports(store / "../links/m.onnx")


@pytest.mark.parametrize("model", ["m.onnx", "../links/m.onnx"])
def test_a_link_out_of_the_folder_is_refused(store, model):
    (store / "m.data").rename(store / "../elsewhere/m.data")
    (store / "m.data").symlink_to("../elsewhere/m.data")
    with pytest.raises(lusc.Error, match="leads out of the model's folder"):
        lusc.import_model(store / model)


@pytest.mark.parametrize("location", ["../elsewhere/m.data", "door/m.data", "{}/elsewhere/m.data"])
def test_a_location_out_of_the_folder_is_refused(store, location):
    (store / "../elsewhere/m.data").write_bytes(WEIGHTS.tobytes())
    (store / "door").symlink_to("../elsewhere")
    model = onnx.load(store / "m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data.add(
        key="location", value=location.format(store.parent)
    )
    (store / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(lusc.Error, match="leads out of the model's folder"):
        lusc.import_model(store / "m.onnx")


def test_data_may_have_a_second_name_as_in_a_package_cache(store):
    (store / "../elsewhere/cached").hardlink_to(store / "m.data")
    assert_imports(store / "m.onnx")


@pytest.mark.parametrize(
    "entry", [("offset", "4"), ("offset", "-4"), ("length", "-1"), ("length", "8"), ("length", "x")]
)
def test_a_range_that_does_not_hold_the_tensor_is_refused(store, entry):
    model = onnx.load(store / "m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data.add(key=entry[0], value=entry[1])
    (store / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(lusc.Error, match="cannot read its data"):
        lusc.import_model(store / "m.onnx")
