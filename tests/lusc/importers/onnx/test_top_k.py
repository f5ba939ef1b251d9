"""`TopK` on short and long axes, against a stable sort."""

import numpy as np
import onnx
import pytest

import lusc

NAMES = {"f2": "float16", "f4": "float", "f8": "double", "i1": "int8", "i8": "int64"}
NAMES |= {"i4": "int32", "u4": "uint32"}


def samples(dtype, shape):
    """Ties and extremes throughout, then plain numbers, sorted ones and constants."""
    random = np.random.default_rng(0)
    if dtype[0] == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        few = np.array([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, tiny, -tiny, 1], dtype)
    else:
        limits = np.iinfo(dtype)
        few = np.array([limits.min, limits.max, 0, 1, limits.max - 1], dtype)
    plain = random.uniform(0, 100, shape).astype(dtype)
    rising = np.sort(plain, None).reshape(shape)
    constants = [np.full(shape, number) for number in few[:4]]
    return np.stack([random.choice(few, shape), plain, rising, np.flip(rising), *constants])


@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "k", "largest"),
    [
        ("f4", [1, 5003], 1, 50, 1),
        ("f4", [200, 3], 0, 200, 0),
        ("f4", [5, 40], 1, 40, 1),
        ("f8", [300], 0, 290, 1),
        ("f2", [2, 2, 130], 2, 9, 0),
        ("i1", [9], 0, 9, 0),
        ("i4", [257], 0, 257, 1),
        ("i8", [2, 129], 1, 129, 0),
        ("u4", [2, 140], 1, 100, 1),
    ],
)
def test_of_equals_the_first_wins_and_nan_is_greatest(dtype, shape, axis, k, largest):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
        best ({NAMES[dtype]}{shape} x) => (values, places) {{
            k = Constant <value_ints = [{k}]> ()
            values, places = TopK <axis = {axis}, largest = {largest}> (x, k)
        }}""")
    x = samples(dtype, shape)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    places = np.argsort(-ranks if largest else ranks, axis + 1, "stable").take(range(k), axis + 1)
    program = lusc.import_model(model).load()
    for backend, cycles in (("native", len(x)), ("reference", 1)):
        ours = program.instantiate(backend=backend).run({"x": x[:cycles]})
        np.testing.assert_array_equal(ours["places"].values, places[:cycles])
        values = np.take_along_axis(x, places, axis + 1)
        assert ours["values"].values.tobytes() == values[:cycles].tobytes()


def test_it_streams_along_another_axis():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        best (float[T, 10] x) => (float[T, 3] values) {
            k = Constant <value_ints = [3]> ()
            values, places = TopK(x, k)
        }""")
    node = lusc.import_model(model, stream={"x": 0}, hop=2).instantiate(backend="reference")
    x = samples("i1", [2, 10]).astype("f4")
    np.testing.assert_array_equal(node.run({"x": x})["values"].values, -np.sort(-x)[..., :3])
