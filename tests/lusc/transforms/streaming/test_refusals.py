"""What needs the far future is refused by the model's own name for it, and still slides."""

import numpy as np
import pytest

import lusc
from lus.diagnostics import Code
from tests.lusc.transforms.streaming.stacks import Stack
from tests.lusc.transforms.streaming.streamed import in_hops, on_each_window


def recurrent(s, direction="forward", ways=1):
    rows = s.op("Transpose", "x", perm=[2, 0, 1])
    return s.op(
        "GRU", rows, s.floats(ways, 6, 2), s.floats(ways, 6, 2), hidden_size=2, direction=direction
    )


def last_state(s):
    recurrent(s)
    s.nodes[-1].output.append("last")
    return "last"


def attention(s):
    return s.op("MatMul", s.op("Transpose", "x", perm=[0, 2, 1]), "x")


def length_of(s):
    return s.op("Cast", s.op("Shape", "x", start=2), to=1)


FAR = {
    "ReduceMean `reducemean_0`": lambda s: s.op("Sub", "x", s.op("ReduceMean", "x", [2])),
    "Softmax `softmax_0`": lambda s: s.op("Softmax", "x", axis=2),
    "GlobalMaxPool `globalmaxpool_0`": lambda s: s.op("GlobalMaxPool", "x"),
    "InstanceNormalization": lambda s: s.op("InstanceNormalization", "x", s.floats(2), s.floats(2)),
    "GRU `gru_1` cannot be streamed: it runs backwards": lambda s: recurrent(s, "reverse"),
    "GRU `gru_1`": lambda s: recurrent(s, "bidirectional", 2),
    "GRU `gru_1` cannot be streamed: the model uses what it holds at the end": last_state,
    "CumSum `cumsum_0`": lambda s: s.op("CumSum", "x", np.array(2), reverse=1),
    "MatMul `matmul_1`": attention,
    "Gemm `gemm_1`": lambda s: s.op("Gemm", s.op("Flatten", "x"), s.floats(24, 3)),
    "Gather `gather_0`": lambda s: s.op("Gather", "x", np.array(-1), axis=2),
    "Slice `slice_0`": lambda s: s.op("Slice", "x", [-1], [-99], [2], [-1]),
    "Slice `slice_0` cannot be streamed: it keeps": lambda s: s.op("Slice", "x", [-8], [99], [2]),
    "Gather `gather_0` cannot be streamed: it keeps": lambda s: s.op(
        "Gather", "x", [-2, -1], axis=2
    ),
    "Concat `concat_0`": lambda s: s.op("Concat", "x", "x", axis=2),
    "Pad `pad_0`": lambda s: s.op("Pad", "x", [0, 0, 3, 0, 0, 0], mode="wrap"),
    "Add `add_0` cannot be streamed: it reads a constant": lambda s: s.op("Add", "x", s.floats(12)),
}


def refusal(model):
    with pytest.raises(lusc.Error) as caught:
        lusc.import_model(model, stream={"x": 2})
    [diagnostic] = caught.value.diagnostics
    assert diagnostic.code is Code.UNSUPPORTED
    return diagnostic.message


@pytest.mark.parametrize("start", FAR)
def test_what_cannot_stream_is_named_and_slides(start):
    stack = Stack(0, length=12)
    model = stack.model([stack.input.like(FAR[start](stack))])
    assert refusal(model).startswith(start)

    x = stack.floats(1, 2, 20)
    instance = lusc.import_model(model, slide={"x": 2}, hop=2).instantiate(backend="reference")
    [expected] = on_each_window(model, x, 2, 12, 2)
    np.testing.assert_allclose(
        instance.run({"x": in_hops(x, 2, 2)})["y0"].values, expected, 0, 1e-5
    )


@pytest.mark.parametrize(
    ("start", "build"),
    [
        ("Div `div_2`", lambda s: s.op("Div", "x", length_of(s))),
        ("Slice `slice_0`", lambda s: s.op("Slice", "x", [-5], [10**9], [2])),
        ("Slice `slice_0`", lambda s: s.op("Slice", "x", [0], [5], [2])),
    ],
)
def test_what_depends_on_an_open_length_is_named(start, build):
    stack = Stack(0)
    message = refusal(stack.model([stack.input.like(build(stack))], is_open=True))
    assert message == f"{start} cannot be streamed: it depends on the length"
