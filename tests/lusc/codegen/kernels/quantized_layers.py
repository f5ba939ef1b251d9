"""Quantized layers of any shape, many to a node, for the tests of every integer kernel."""

from math import frexp, prod, sqrt

import numpy as np

from tests.lusc.codegen.rig import assert_agrees, node

_HALF = 2**30
UNUSUAL_FACTORS = [
    ([_HALF, _HALF, 2**31 - 1, 0], [-1, -3, -2, 0]),
    ([_HALF, _HALF, _HALF, _HALF + 1], [-2, -4, -31, -30]),
    ([_HALF, -_HALF, 5, _HALF], [0, -2, 30, 3]),
]
"""Multipliers and shifts of four channels, which make ties common or lie at the limits."""


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


class Layers:
    """Each method adds a layer with inputs of its own, whose result is an output of the node."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.inputs = {}
        self.values = []
        self.outputs = {}
        self.lines = []

    @property
    def text(self):
        return node(self.inputs, self.outputs, self.lines)

    def check(self, target, **how):
        """Compares three cycles with the reference: the least inputs, the greatest, and noise."""
        assert_agrees(self.text, self.values, 3, target=target, blocks=False, **how)

    def op(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"v{len(self.lines) - 1}"

    def integers(self, shape, element, most=None):
        most = most or np.iinfo(f"int{element[1:]}").max
        return self.random.integers(-most, most, shape, endpoint=True)

    def input(self, shape, element):
        limits = np.iinfo(f"int{element[1:]}")
        ends = [np.full(shape, end) for end in (limits.min, limits.max)]
        self.values.append([*ends, self.integers(shape, element)])
        self.inputs[f"x{len(self.inputs)}"] = tensor(shape, element)
        return f"x{len(self.inputs) - 1}"

    def constant(self, values, element):
        digits = values.astype(f"int{element[1:]}").tobytes().hex()
        return self.op(f'arith.constant dense<"0x{digits}"> : {tensor(values.shape, element)}')

    def conv(self, shape, outputs, window, *, groups=1, layout="b01f", **how):
        """`shape` is in the order `b01f`, whatever the layout."""
        geometry = {
            "strides": how.pop("strides", [1, 1]),
            "kernel_dilation": how.pop("dilation", [1, 1]),
            "padding": how.pop("padding", [[0, 0], [0, 0]]),
        }
        spacing = how.pop("input_dilation", [1, 1])
        sizes = dict(zip("b01f", shape, strict=True))
        results = sizes | {"f": outputs}
        for digit, taps, stride, step, padding in zip(
            "01", window, *geometry.values(), strict=True
        ):
            spread = (sizes[digit] - 1) * spacing[int(digit)] + 1
            results[digit] = (spread + sum(padding) - (taps - 1) * step - 1) // stride + 1
        kernel = [outputs, *window, shape[3] // groups]
        attributes = geometry | {"groups": groups, "layout": f'"{layout},o01i->{layout}"'}
        attributes["input_dilation"] = spacing
        shapes = [sizes[label] for label in layout], kernel, [results[label] for label in layout]
        self._layer("conv", attributes, shapes, prod(kernel[1:]), layout.index("f"), **how)

    def dot(self, spec, sizes, **how):
        """The channels are the result's last axis."""
        labels = spec.replace("->", ",").split(",")
        shapes = [[sizes[label] for label in each] for each in labels]
        terms = prod(size for label, size in sizes.items() if label not in labels[2])
        self._layer("dot", {"spec": f'"{spec}"'}, shapes, terms, len(labels[2]) - 1, **how)

    def _layer(self, name, attributes, shapes, terms, axis, *, types="i8 i8 i32 i8", **how):
        """`types` are those of the input, the weights, the sums and the result."""
        x_type, w_type, total, result = types.split()
        x = self.input(shapes[0], x_type)
        w = self._weights(shapes[1], w_type, how.pop("weights", "random"))
        attributes = attributes | {"zero_points": how.pop("zero_points", [0, 0])}
        x_tensor, w_tensor, sums = map(tensor, shapes, (x_type, w_type, total))
        y = self.op(
            f'lus.composite "{name}"(%{x}, %{w}) {_braced(attributes)} '
            f": ({x_tensor}, {w_tensor}) -> {sums}"
        )
        if result == total:
            self.outputs[y] = sums
            return
        spread = sqrt(terms) * 2 ** (int(x_type[1:]) + int(w_type[1:]) - 2) / 3
        bias = self.integers([shapes[2][axis]], total, how.pop("bias", min(int(spread), 2**30)))
        y = self.op(f"arith.addi %{y}, %{self._along(bias, shapes[2], axis, total)} : {sums}")
        has_residual = how.pop("residual", False)
        scale = 2 ** (int(result[1:]) - 2) / spread * how.pop("gain", 1)
        y = self.requantize(y, shapes[2], total, result, scale, axis=axis, **how)
        y = self._with_residual(y, shapes[2], result) if has_residual else y
        self.outputs[y] = tensor(shapes[2], result)

    def _weights(self, shape, element, kind):
        """`kind` is "input", "random", "extreme", or the number that all but one of them are."""
        if kind == "input":
            return self.input(shape, element)
        if kind == "random":
            return self.constant(self.integers(shape, element), element)
        if kind == "extreme":
            limits = np.iinfo(f"int{element[1:]}")
            return self.constant(self.random.choice([limits.min, limits.max], shape), element)
        values = np.full(shape, kind)
        values.flat[0] = 1
        return self.constant(values, element)

    def _along(self, row, shape, axis, element):
        type = tensor(shape, element)
        others = [n for n in range(len(shape)) if n != axis]
        return self.op(
            f"linalg.broadcast ins(%{self.constant(row, element)} : {tensor(row.shape, element)}) "
            f"outs(%{self.op(f'tensor.empty() : {type}')} : {type}) dimensions = {others}"
        )

    def requantize(self, x, shape, source, result, scale, *, axis=None, per_channel=True, **how):
        """Scales by about `scale`, unless `how` gives the factors among its attributes."""
        count = shape[axis] if per_channel and axis is not None else 1
        scales = (scale * 2 ** self.random.uniform(-2, 0, count)).astype("f4").tolist()
        how = {"rounding": "reduced" if source == "i64" else "double"} | how
        if how["rounding"] == "float":
            factors = {"scale": [f"{each:.9e}" for each in scales]}
        else:
            parts = [frexp(each) for each in scales]
            factors = {"multiplier": [int(fraction * 2**31) for fraction, _ in parts]}
            factors["shift"] = [max(exponent, -31) for _, exponent in parts]
        factors = {key: values if count > 1 else values[0] for key, values in factors.items()}
        attributes = factors | how | {"rounding": f'"{how["rounding"]}"'}
        attributes |= {"axis": axis} if count > 1 else {}
        types = f"({tensor(shape, source)}) -> {tensor(shape, result)}"
        return self.op(f'lus.composite "requantize"(%{x}) {_braced(attributes)} : {types}')

    def _with_residual(self, y, shape, element):
        other = self.input(shape, element)
        a, b = (
            self.requantize(each, shape, element, "i32", 2**10, input_zero_point=point)
            for each, point in ((y, 3), (other, -20))
        )
        total = self.op(f"arith.addi %{a}, %{b} : {tensor(shape, 'i32')}")
        return self.requantize(total, shape, "i32", element, 2**-10, zero_point=7)


def _braced(attributes):
    text = ", ".join(f"{name} = {value}" for name, value in attributes.items())
    return "{" + text.replace("'", "") + "}"


def add_random_layer(layers):
    """Any shape, layout, type and ending."""
    random = layers.random

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def pair(low, high):
        return random.integers(low, high, 2, endpoint=True).tolist()

    narrow = "i8 i8 i32 i8"
    wide = "i16 i8 i64 i16", "i16 i16 i64 i16", "i16 i16 i32 i8", "i8 i16 i32 i16"
    types = pick(*[narrow] * 6, *wide, "i8 i8 i32 i32", "i16 i8 i64 i64")
    points = [pick(0, -128, 37), pick(0, 0, 0, -9)]
    how = {
        "types": types,
        "zero_points": points,
        "weights": pick(*["random"] * 4, "input", "extreme"),
    }
    if types.split()[2] != types.split()[3]:
        zero_point = pick(-128, 0, 19)
        how |= {"zero_point": zero_point, "per_channel": pick(True, True, False)}
        how |= {"residual": pick(False, False, False, True), "gain": pick(1, 1, 1, 1, 300)}
        how |= pick({}, {}, {"range": [zero_point, 127]}, {"range": [-100, 90]})
        if "i32" in types:
            how["rounding"] = pick("double", "double", "double", "single", "float", "reduced")
    if random.random() < 0.3:
        spec = pick("mk,nk->mn", "k,nk->n", "mk,kn->mn", "bmk,bnk->bmn", "nk,nk->n", "kbm,nk->mbn")
        sizes = {"b": 2, "m": pick(1, 2, 5), "n": pick(1, 2, 3, 9, 22), "k": pick(3, 16, 37, 150)}
        layers.dot(spec, {label: sizes[label] for label in spec if label in sizes}, **how)
        return
    groups, each = pick((1, 1), (1, 3), (1, 8), (1, 37), (2, 3), (5, 1), (8, 1), (19, 1))
    outputs = groups * (pick(1, 1, 1, 2, 4) if groups > 2 else pick(1, 3, 6, 17))
    how |= {"strides": pair(1, 2), "dilation": pick([1, 1], [1, 1], pair(1, 2))}
    how |= {"padding": pick([[0, 0], [0, 0]], [[1, 1], [1, 1]], [pair(-1, 4), pair(0, 4)])}
    window = pick((1, 1), (3, 3), (3, 3), pair(1, 5), (5, 1), (1, 9))
    shape = [pick(1, 1, 2), *(2 * taps + pick(1, 2, 9) for taps in window), groups * each]
    layers.conv(shape, outputs, window, groups=groups, layout=pick("b01f", "b01f", "bf01"), **how)
