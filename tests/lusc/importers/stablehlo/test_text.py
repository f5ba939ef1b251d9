"""What other exporters write and JAX does not, against StableHLO's own interpreter."""

from functools import cache

import numpy as np
import pytest
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

import lusc
from lus.text.printer import to_text
from lusc.importers.model import Request
from lusc.importers.stablehlo.formats import is_stablehlo, unwrap
from lusc.importers.stablehlo.parse import parse
from lusc.importers.stablehlo.reader import read
from lusc.models.node import make_node
from tests.lusc.importers.stablehlo.harness import (
    BACKENDS,
    assert_same,
    instantiate,
    normal,
)

INPUTS = {
    "%m": ("tensor<3x4xf32>", normal(3, 4)),
    "%v": ("tensor<4xf32>", normal(4)),
    "%t": ("tensor<2x3x4xf32>", normal(2, 3, 4)),
    "%n": ("tensor<i32>", np.int32(-5)),
    "%at": ("tensor<2x3xi32>", np.int32([[2, -1, 1], [0, 9, 1]])),
    "%base": ("tensor<8xi32>", np.int32([2, -1, -1, 1, 0, 3, -2, 0])),
    "%exponent": ("tensor<8xi32>", np.int32([-1, -3, -2, -7, 0, 19, 5, 3])),
    "%u": ("tensor<4xui8>", np.uint8([3, 255, 130, 2])),
}
ADD = """({ ^bb0(%a: tensor<E>, %b: tensor<E>):
  %c = stablehlo.add %a, %b : tensor<E>
  stablehlo.return %c : tensor<E> })"""

CASES = {
    # name: the type of %y, and the ops that make it
    "logistic": ("4xf32", "%y = stablehlo.logistic %v : tensor<4xf32>"),
    "signed_power": ("8xi32", "%y = stablehlo.power %base, %exponent : tensor<8xi32>"),
    "unsigned_power": ("4xui8", "%y = stablehlo.power %u, %u : tensor<4xui8>"),
    "transposing_broadcast": ("4x2x3xf32", "%y = stablehlo.broadcast_in_dim %m, dims = [2, 0] : (tensor<3x4xf32>) -> tensor<4x2x3xf32>"),
    "map": ("4xf32", f'%y = "stablehlo.map"(%v, %v) {ADD.replace("E", "f32")} {{dimensions = array<i64: 0>}} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>'),
    "if": ("4xf32", """%zero = stablehlo.constant dense<0> : tensor<i32>
        %p = stablehlo.compare GT, %n, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
        %y = "stablehlo.if"(%p) ({ stablehlo.return %v : tensor<4xf32> }, {
          %w = stablehlo.negate %v : tensor<4xf32>
          stablehlo.return %w : tensor<4xf32> }) : (tensor<i1>) -> tensor<4xf32>"""),
    **{
        f"case_out_of_{count}": ("i32", '%y = "stablehlo.case"(%n) (' + ", ".join(
            f"{{ %k = stablehlo.constant dense<{k}> : tensor<i32>  stablehlo.return %k : tensor<i32> }}" for k in range(count)
        ) + ") : (tensor<i32>) -> tensor<i32>")
        for count in (1, 2, 3)
    },
    "gather_by_columns": ("2x3x2xf32", """%y = "stablehlo.gather"(%m, %at) {slice_sizes = array<i64: 2, 2>,
        dimension_numbers = #stablehlo.gather<offset_dims = [0, 2], start_index_map = [1, 0], index_vector_dim = 0>} : (tensor<3x4xf32>, tensor<2x3xi32>) -> tensor<2x3x2xf32>"""),
    "gather_by_scalars": ("2x4x3xf32", """%y = "stablehlo.gather"(%m, %at) {slice_sizes = array<i64: 1, 4>,
        dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 2>} : (tensor<3x4xf32>, tensor<2x3xi32>) -> tensor<2x4x3xf32>"""),
    "scatter_by_scalars": ("3x4xf32", f"""%y = "stablehlo.scatter"(%m, %at, %t) {ADD.replace("E", "f32")} {{scatter_dimension_numbers =
        #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}} : (tensor<3x4xf32>, tensor<2x3xi32>, tensor<2x3x4xf32>) -> tensor<3x4xf32>"""),
    "reversed_window": ("2x2x3xf32", """%y = stablehlo.convolution(%t, %t) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {pad = [[2, 0]], reverse = [true]}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<2x2x3xf32>"""),
    "clamped_constant_start": ("2xf32", """%far = stablehlo.constant dense<100> : tensor<i32>
        %y = stablehlo.dynamic_slice %v, %far, sizes = [2] : (tensor<4xf32>, tensor<i32>) -> tensor<2xf32>"""),
    "bf16_constant": ("4xf32", """%k = stablehlo.constant dense<[1.5, -3.0e10, 0xFF80, 0.1]> : tensor<4xbf16>
        %y = stablehlo.convert %k : (tensor<4xbf16>) -> tensor<4xf32>"""),
}  # fmt: skip


def program_of(text):
    return make_node(read(Request(text.encode()), parse)).load()


def step(text, *inputs):
    node = program_of(text).instantiate(backend="reference")
    return list(node.step({f"arg{n}": x for n, x in enumerate(inputs)}).values())


@cache
def table():
    """One module that returns every case's result."""
    parameters = ", ".join(f"{name}: {type}" for name, (type, _) in INPUTS.items())
    types = ", ".join(type for type, _ in INPUTS.values())
    results = ", ".join(f"tensor<{type}>" for type, _ in CASES.values())
    functions, calls = [], []
    for name, (type, ops) in CASES.items():
        head = f"func.func private @{name}({parameters}) -> tensor<{type}>"
        functions.append(f"{head} {{ {ops}\n return %y : tensor<{type}> }}")
        calls.append(f"%r_{name} = call @{name}({', '.join(INPUTS)}) : ({types}) -> tensor<{type}>")
    returned = f"return {', '.join(f'%r_{name}' for name in CASES)} : {results}"
    return "\n".join(
        [*functions, f"func.func @main({parameters}) -> ({results}) {{", *calls, returned, "}"]
    )


@cache
def interpreted():
    with make_ir_context(), ir.Location.unknown():
        arguments = [
            ir.DenseElementsAttr.get(np.asarray(x), type=ir.Type.parse(type))
            for type, x in INPUTS.values()
        ]
        return [np.array(y) for y in stablehlo.eval_module(ir.Module.parse(table()), arguments)]


@cache
def ours(backend):
    inputs = {f"arg{n}": x for n, (_, x) in enumerate(INPUTS.values())}
    return instantiate(program_of(table()), backend).step(inputs)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_interpreter(name, backend):
    position = list(CASES).index(name)
    assert_same(ours(backend)[f"out{position}"], interpreted()[position])


def test_tuples_are_flattened_through_ports_and_calls():
    text = """
    !pair = tuple<tensor<i32>, tensor<f32>>
    func.func private @twice(%p: !pair) -> !pair {
      %n = stablehlo.get_tuple_element %p[0] : (!pair) -> tensor<i32>
      %x = stablehlo.get_tuple_element %p[1] : (!pair) -> tensor<f32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %m = stablehlo.subtract %n, %one : tensor<i32>
      %y = stablehlo.add %x, %x : tensor<f32>
      %q = stablehlo.tuple %m, %y : !pair
      return %q : !pair
    }
    func.func @main(%all: tuple<!pair, tensor<i1>>, %token: !stablehlo.token) -> tuple<tensor<i1>, !pair> {
      %first = stablehlo.get_tuple_element %all[0] : (tuple<!pair, tensor<i1>>) -> !pair
      %flag = stablehlo.get_tuple_element %all[1] : (tuple<!pair, tensor<i1>>) -> tensor<i1>
      %last = func.call @twice(%first) : (!pair) -> !pair
      %result = stablehlo.tuple %flag, %last : tuple<tensor<i1>, !pair>
      return %result : tuple<tensor<i1>, !pair>
    }"""
    assert step(text, 3, 1.5, True) == [True, 2, 3.0]


def test_a_reduction_may_be_wider_than_its_operand():
    text = f"""
    func.func @main(%u: tensor<3xui8>) -> tensor<ui32> {{
      %zero = stablehlo.constant dense<0> : tensor<ui8>
      %y = "stablehlo.reduce"(%u, %zero) {ADD.replace("E", "ui32")} {{dimensions = array<i64: 0>}} : (tensor<3xui8>, tensor<ui8>) -> tensor<ui32>
      return %y : tensor<ui32>
    }}"""
    assert step(text, np.uint8([255, 130, 3])) == [388]


def test_shapes_that_the_inputs_settle_need_not_be_written():
    text = """
    func.func @main(%v: tensor<2xf32>) -> tensor<?x?xf32> {
      %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi32>
      %rows = stablehlo.dynamic_broadcast_in_dim %v, %shape, dims = [1] : (tensor<2xf32>, tensor<2xi32>) -> tensor<?x?xf32>
      %y = stablehlo.negate %rows : tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    assert step(text, np.float32([1, 2]))[0].tolist() == [[-1, -2]] * 3


def test_a_composite_keeps_attributes_of_every_kind():
    attributes = 'kind = #stablehlo<precision HIGH>, note = "a\\22b", sizes = dense<[1, 200]> : tensor<2xui8>'
    text = f"""
    func.func private @same(%x: tensor<f32>) -> tensor<f32> {{ return %x : tensor<f32> }}
    func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      %y = stablehlo.composite "acme.same" %x {{decomposition = @same, composite_attributes = {{{attributes}}}}} : (tensor<f32>) -> tensor<f32>
      return %y : tensor<f32>
    }}"""
    printed = to_text(make_node(read(Request(text.encode()), parse)).module)
    assert f"{{{attributes}, version = 0" in printed
    assert lusc.loads(printed).instantiate(backend="reference").step({"arg0": 2}) == {"out0": 2}


def test_chlo_deprecated_ops_and_the_custom_calls_of_earlier_jax():
    text = """
    func.func @forward(%m: tensor<3x4xf32>, %v: tensor<4xf32>) -> (tensor<3xf32>, tensor<3x2xf32>, tensor<3x2xi32>, tensor<4xf32>) {
      %sum = chlo.broadcast_add %m, %v : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
      %sinh = chlo.sinh %v : tensor<4xf32> -> tensor<4xf32>
      %dot = stablehlo.dot %sum, %sinh : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
      %top:2 = stablehlo.custom_call @mhlo.topk(%m) {mhlo.attributes = {k = 2 : i64}} : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
      %placed = stablehlo.custom_call @Sharding(%v) {mhlo.sharding = "{replicated}"} : (tensor<4xf32>) -> tensor<4xf32>
      %tan = stablehlo.custom_call @mhlo.tan(%placed) : (tensor<4xf32>) -> tensor<4xf32>
      return %dot, %top#0, %top#1, %tan : tensor<3xf32>, tensor<3x2xf32>, tensor<3x2xi32>, tensor<4xf32>
    }"""
    m, v = normal(3, 4), normal(4)
    order = np.argsort(-m)[:, :2].astype(np.int32)
    expected = [(m + v) @ np.sinh(v), np.take_along_axis(m, order, 1), order, np.tan(v)]
    for found, wanted in zip(step(text, m, v), expected, strict=True):
        assert_same(found, wanted)


def test_batch_normalization_with_weights_in_a_resource():
    scale = np.float32([1, 2, 3])
    text = """
    func.func @main(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xf32>) {
      %scale = stablehlo.constant dense_resource<scale> : tensor<3xf32>
      %offset = stablehlo.constant dense<0.5> : tensor<3xf32>
      %y:3 = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.25 : f32, feature_index = 1 : i64}
        : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>)
      %z = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %y#1, %y#2) {epsilon = 0.25 : f32, feature_index = 1 : i64}
        : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
      return %y#0, %z : tensor<2x3x4xf32>, tensor<2x3x4xf32>
    }
    {-# dialect_resources: {builtin: {scale: "0x04000000BYTES"}} #-}"""
    x = normal(2, 3, 4)
    mean, variance = (f(x, (0, 2), keepdims=True) for f in (np.mean, np.var))
    first, second = step(text.replace("BYTES", scale.tobytes().hex()), x)
    assert_same(first, (x - mean) / np.sqrt(variance + 0.25) * scale[:, None] + 0.5)
    assert_same(second, first)


@pytest.mark.parametrize(
    ("element", "dtype", "offset", "spread"), [("f32", "f4", 101325, 5), ("f16", "f2", 3000, 1000)]
)
def test_batch_normalization_on_an_offset(element, dtype, offset, spread):
    text = """
    func.func @main(%x: tensor<8000x2xT>) -> tensor<8000x2xT> {
      %one = stablehlo.constant dense<1.0> : tensor<2xT>
      %y:3 = "stablehlo.batch_norm_training"(%x, %one, %one) {epsilon = 0.25 : f32, feature_index = 1 : i64}
        : (tensor<8000x2xT>, tensor<2xT>, tensor<2xT>) -> (tensor<8000x2xT>, tensor<2xT>, tensor<2xT>)
      return %y#0 : tensor<8000x2xT>
    }"""
    x = (offset + spread * normal(8000, 2)).astype(dtype)
    exact = x.astype(float)
    [y] = step(text.replace("xT", f"x{element}"), x)
    assert_same(y, ((exact - exact.mean(0)) / np.sqrt(exact.var(0) + 0.25) + 1).astype(dtype))


def test_a_long_iota_is_not_stored():
    text = """
    func.func @main(%x: tensor<5000xf32>) -> tensor<5000xf32> {
      %counts = stablehlo.iota dim = 0 : tensor<5000xf32>
      %y = stablehlo.add %x, %counts : tensor<5000xf32>
      return %y : tensor<5000xf32>
    }"""
    assert "arith.constant" not in {op.name for op in lusc.import_model(text).module.walk()}
    assert_same(*step(text, np.ones(5000, np.float32)), np.arange(1, 5001, dtype=np.float32))


def test_a_hierarchy_that_doubles_at_each_level_stays_small():
    head = "func.func @{}(%x: tensor<f32>) -> tensor<f32> {{"
    call = "%{} = call @f{}(%{}) : (tensor<f32>) -> tensor<f32>"
    lines = [head.format("f40"), "%z = stablehlo.sine %x : tensor<f32> return %z : tensor<f32> }"]
    for n in range(40):
        lines += [head.format(f"f{n}" if n else "main"), call.format("y", n + 1, "x")]
        lines += [call.format("z", n + 1, "y"), "return %z : tensor<f32> }"]
    module = make_node(read(Request("\n".join(lines).encode()), parse)).module
    assert 40 < sum(1 for _ in module.walk()) < 1000


def test_constants_as_torch_mlir_writes_them():
    text = """func.func @forward(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %w = arith.constant dense<[1.5, -2.0]> : tensor<2xf32>
      %three = arith.constant 3 : i64
      %boxed = tensor.from_elements %three : tensor<1xi64>
      %k = stablehlo.convert %boxed : (tensor<1xi64>) -> tensor<1xf32>
      %p = chlo.broadcast_multiply %x, %w : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
      %y = chlo.broadcast_add %p, %k : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
      return %y : tensor<2x2xf32>
    }"""
    [y] = step(text, x := normal(2, 2))
    assert_same(y, x * np.float32([1.5, -2]) + 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_as_editors_and_shells_save_it(encoding):
    text = """// négation
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.negate %x : tensor<f32>
      return %y : tensor<f32> }"""
    data = text.encode(encoding)
    assert is_stablehlo(data)
    assert len(parse(data, "a.mlir", {}).inputs) == 1
    assert unwrap(data).module.decode().split("\n")[1:] == text.split("\n")[1:]
