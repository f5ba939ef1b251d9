"""Convolutions with padding, zero points and epilogues: what the kernels take, and what they give."""

import numpy as np
import pytest

from lusc.codegen import c, kernels
from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernel_api import Kernel
from lusc.codegen.translate import contractions as translation
from tests.lusc.codegen.kernels.quantized_layers import Layers
from tests.lusc.codegen.rig import HOST, assert_agrees, node
from tests.lusc.codegen.stages import code_after, contractions, kinds


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


class Layer:
    """A convolution of `%x{n}` and its ending `%y{n}`, in numbers whose sums are exact."""

    def __init__(self, random, n, shape, outputs, window, padding, **how):
        self.random, self.n, self.lines = random, n, []
        self.layout = how.get("layout", "b01f")
        strides, groups = how.get("strides", [1, 1]), how.get("groups", 1)
        dilation, zero_point = how.get("dilation", [1, 1]), how.get("zero_point")
        element = how.get("element", "f32")
        self.total = "f32" if element == "f32" else "i32"
        sizes = dict(zip("b01f", shape, strict=True))
        self.input_shape = [sizes[label] for label in self.layout]
        self.inputs = {f"x{n}": tensor(self.input_shape, element)}
        x, x_type = f"x{n}", self.inputs[f"x{n}"]
        if zero_point is not None:
            wide = tensor(self.input_shape, "i32")
            x = self.add(f"arith.extsi %{x} : {x_type} to {wide}")
            zero = self.add(f"arith.constant dense<{zero_point}> : {wide}")
            x, x_type = self.add(f"arith.subi %{x}, %{zero} : {wide}"), wide
        weights = [outputs, *window, shape[3] // groups]
        w = self.constant(weights, element)
        for axis, digit in enumerate("01"):
            reach = (window[axis] - 1) * dilation[axis] + 1
            sizes[digit] = (sizes[digit] + sum(padding[axis]) - reach) // strides[axis] + 1
        self.shape = [(sizes | {"f": outputs})[label] for label in self.layout]
        self.type = tensor(self.shape, self.total)
        self.last = self.add(
            f'lus.composite "conv"(%{x}, %{w}) {{layout = "{self.layout},o01i->{self.layout}", '
            f"padding = {padding}, strides = {strides}, kernel_dilation = {dilation}, groups = {groups}}}"
            f" : ({x_type}, {tensor(weights, element)}) -> {self.type}"
        )

    def add(self, text):
        name = f"v{self.n}_{len(self.lines)}"
        self.lines.append(f"%{name} = {text}")
        return name

    def constant(self, shape, element, low=-8, high=8):
        values = self.random.integers(low, high, shape).astype(float if element == "f32" else int)
        return self.add(f"arith.constant dense<{values.tolist()}> : {tensor(shape, element)}")

    def splat(self, number):
        number = float(number) if self.total == "f32" else number
        return self.add(f"arith.constant dense<{number}> : {self.type}")

    def per_channel(self, low=-8, high=8):
        axis = self.layout.index("f")
        row = self.constant([self.shape[axis]], self.total, low, high)
        empty = self.add(f"tensor.empty() : {self.type}")
        return self.add(
            f"linalg.broadcast ins(%{row} : {tensor([self.shape[axis]], self.total)}) "
            f"outs(%{empty} : {self.type}) dimensions = {[a for a in range(4) if a != axis]}"
        )

    def then(self, op, other):
        self.last = self.add(f"arith.{op} %{self.last}, %{other} : {self.type}")

    def with_relu(self):
        self.inputs[f"r{self.n}"] = self.type
        self.then("addf", self.per_channel())
        self.then("addf", f"r{self.n}")
        self.then("maximumf", self.splat(0))
        return self

    def requantized(self):
        """With a residual that is widened only after the convolution, and a value used twice."""
        narrow = tensor(self.shape, "i8")
        self.inputs[f"r{self.n}"] = narrow
        self.then("addi", self.per_channel())
        self.then("muli", self.per_channel(1, 50))
        self.then("addi", self.add(f"arith.shrsi %{self.last}, %{self.splat(31)} : {self.type}"))
        self.then("shrsi", self.per_channel(2, 6))
        self.then("addi", self.add(f"arith.extsi %r{self.n} : {narrow} to {self.type}"))
        self.then("maxsi", self.splat(-128))
        self.then("minsi", self.splat(127))
        self.last = self.add(f"arith.trunci %{self.last} : {self.type} to {narrow}")
        self.type = narrow
        return self


def program(*layers):
    inputs = {name: type for layer in layers for name, type in layer.inputs.items()}
    lines = [line for layer in layers for line in layer.lines]
    return node(inputs, {layer.last: layer.type for layer in layers}, lines)


def check(layers, target, **how):
    random = np.random.default_rng(0)
    types = [type for layer in layers for type in layer.inputs.values()]
    shapes = [map(int, type.removeprefix("tensor<").split("x")[:-1]) for type in types]
    inputs = [random.integers(-9, 9, (2, *shape)) for shape in shapes]
    assert_agrees(program(*layers), inputs, 2, target=target, **how)


def depthwise(**how):
    same = [[1, 1], [1, 1]]
    return Layer(np.random.default_rng(0), 0, (1, 9, 6, 32), 32, (3, 3), same, groups=32, **how)


def random_layer(random, n):
    def pair(low, high):
        return random.integers(low, high, 2).tolist()

    groups, each = [(1, 1), (1, 5), (2, 3), (19, 1)][random.integers(4)]
    how = {
        "groups": groups,
        "layout": str(random.choice(["b01f", "b01f", "bf01"])),
        "strides": pair(1, 3),
        "dilation": pair(1, 3) if random.random() < 0.2 else [1, 1],
        "element": str(random.choice(["f32", "f32", "i8", "i8", "i16"])),
    }
    if how["element"] != "f32" and random.random() < 0.4:
        how["zero_point"] = int(random.integers(-128, 128))
    padding = [pair(-1 if random.random() < 0.2 else 0, 3) for _ in range(2)]
    outputs = groups * int(random.choice([1, 2] if groups > 2 else [1, 3, 17]))
    shape = (int(random.integers(1, 3)), *pair(7, 12), groups * each)
    layer = Layer(random, n, shape, outputs, pair(1, 4), padding, **how)
    return layer.with_relu() if how["element"] == "f32" else layer.requantized()


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_random_layers_agree_with_the_reference(target):
    random = np.random.default_rng(list(target.encode()))
    layers = [random_layer(random, n) for n in range(16)]
    check(layers, target, flags=["-O0"], sanitize=True, blocks=False)


@pytest.mark.parametrize("target", ["avx2", "cortex-m4"])
def test_a_float_layer_is_one_op_that_copies_no_padding(target):
    code = code_after("fuse", program(depthwise().with_relu()), target)
    assert kinds(code) == ["Contraction", "Output"]
    assert contractions(code)[0].lhs.is_padded


@pytest.mark.parametrize("target", ["avx2", "cortex-m4"])
def test_wide_sums_never_reach_memory(target):
    code = code_after("fuse", program(depthwise(element="i8").requantized()), target)
    assert {value.dtype.name for op in code.cycle.ops for value in op.defines()} == {"int8"}


def test_padding_still_meets_an_infinite_weight():
    layer = depthwise()
    first = layer.lines[0].partition("[[[[")[2].partition("]")[0]
    layer.lines[0] = layer.lines[0].replace(f"[[[[{first}]", "[[[[0x7F800000]", 1)
    check([layer], HOST, blocks=False)


def test_a_family_is_offered_the_zero_point_the_padding_and_the_whole_epilogue(monkeypatch):
    monkeypatch.setattr(kernels, "FAMILIES", (lambda op, _: Kernel(name="all", write=list),))
    code = code_after("fuse", program(depthwise(element="i8", zero_point=-5).requantized()))
    (op,) = contractions(code)
    assert kinds(code) == ["Contraction", "Output"]
    assert (op.lhs.dtype, op.lhs.zero_point, op.lhs.is_padded) == ("int8", -5, True)


def test_the_first_family_wins_even_with_less(monkeypatch):
    def plain_only(op, _):
        return Kernel(name="plain", write=list) if op.is_plain else None

    monkeypatch.setattr(kernels, "FAMILIES", (plain_only, *kernels.FAMILIES))
    (op,) = contractions(code_after("fuse", program(depthwise().with_relu())))
    assert op.kernel.name == "plain"


def test_what_every_family_declines_becomes_plain_loops(monkeypatch):
    monkeypatch.setattr(kernels, "FAMILIES", ())
    check([depthwise(element="i8", zero_point=3).requantized()], HOST, blocks=False)


def test_a_kernels_scratch_overlaps_nothing_that_is_in_use(monkeypatch):
    """The kernel here wipes its scratch before and after it computes."""

    def wiping(op, target):
        inner = kernels.tiled.kernel_for(op, target)
        scratch = Value(op.target.dtype, op.target.footprint)

        def write(site):
            wipe = c.Do(c.call("memset", site.address(View(scratch)), 0x7F, 4 * scratch.size))
            return [wipe, *inner.write(site), wipe]

        return inner and Kernel(name="wiping", scratch=(scratch,), write=write)

    monkeypatch.setattr(kernels, "FAMILIES", (wiping,))
    layer = depthwise(layout="bf01").with_relu()
    layer.last = layer.add(f"math.floor %{layer.last} : {layer.type}")
    check([layer], HOST, blocks=False)


@pytest.mark.parametrize(
    ("known", "left"), [("_CONV_ATTRIBUTES", "dot"), ("_DOT_ATTRIBUTES", "conv")]
)
def test_an_attribute_that_translation_does_not_read_keeps_the_decomposition(
    known, left, monkeypatch
):
    layers = Layers()
    layers.conv([1, 4, 4, 3], 5, (3, 3))
    layers.dot("k,nk->n", {"n": 5, "k": 9})
    assert len(contractions(code_after("translate", layers.text))) == 2
    monkeypatch.setattr(translation, known, getattr(translation, known) - {"zero_points"})
    (op,) = contractions(code_after("translate", layers.text))
    assert (op.sizes == (5, 9)) == (left == "dot")
