"""Writes a small decoder as an exporter would: python model.py OUT.onnx

It has rotary positions, grouped heads and a head that is tied to its embedding. A step takes the
keys and values of the past, and gives them back longer. Its weights are seeded, not trained.
"""

import sys
from typing import NamedTuple

import numpy as np
import onnx


class Config(NamedTuple):
    vocabulary: int = 256
    width: int = 128
    layers: int = 4
    heads: int = 4
    kept_heads: int = 2
    """Of keys and values, each of which serves a group of heads."""
    hidden: int = 384

    @property
    def depth(self) -> int:
        return self.width // self.heads


START = """
    x0 = Gather(embedding, input_ids)
    places = Cast <to = 1> (position_ids)
    column = Unsqueeze(places, axes_1_3)
    angles = Mul(column, frequencies)
    cos = Cos(angles)
    sin = Sin(angles)

    lengths = Shape <start = 1> (attention_mask)
    news = Shape <start = 1> (input_ids)
    length = Squeeze(lengths)
    new = Squeeze(news)
    old = Sub(length, new)
    keys = Range(zero, length, one)
    query_row = Range(old, length, one)
    queries = Unsqueeze(query_row, axis_1)
    is_earlier = LessOrEqual(keys, queries)
    is_given = Cast <to = 9> (attention_mask)
    is_seen = And(is_earlier, is_given)
    bias = Where(is_seen, open, closed)
"""
NORM = """
    {y}_squares = Mul({x}, {x})
    {y}_mean = ReduceMean({y}_squares, last_axis)
    {y}_power = Add({y}_mean, epsilon)
    {y}_root = Sqrt({y}_power)
    {y} = Div({x}, {y}_root)
"""
HEADS = """
    {y}_flat = MatMul({x}, {y}_weights)
    {y}_split = Reshape({y}_flat, split_shape)
    {y} = Transpose <perm = [0, 2, 1, 3]> ({y}_split)
"""
ROTATE = """
    {x}_first, {x}_second = Split <axis = 3, num_outputs = 2> ({x})
    {x}_negated = Neg({x}_second)
    {x}_swapped = Concat <axis = 3> ({x}_negated, {x}_first)
    {x}_cos = Mul({x}, cos)
    {x}_sin = Mul({x}_swapped, sin)
    {x}_turned = Add({x}_cos, {x}_sin)
"""
REMEMBER = """
    "present.{name}" = Concat <axis = 2> ("past_key_values.{name}", {x})
    {y}_single = Unsqueeze("present.{name}", axis_2)
    {y}_repeated = Expand({y}_single, group_shape)
    {y} = Reshape({y}_repeated, heads_shape)
"""
MIX = """
    turned{n} = Transpose <perm = [0, 1, 3, 2]> (keys{n})
    products{n} = MatMul(q{n}_turned, turned{n})
    scores{n} = Mul(products{n}, scale)
    masked{n} = Add(scores{n}, bias)
    shares{n} = Softmax(masked{n})
    heard{n} = MatMul(shares{n}, values{n})
    by_token{n} = Transpose <perm = [0, 2, 1, 3]> (heard{n})
    joined{n} = Reshape(by_token{n}, joined_shape)
    attended{n} = MatMul(joined{n}, out{n}_weights)
    middle{n} = Add(x{n}, attended{n})
"""
FEED = """
    up{n} = MatMul(second{n}, up{n}_weights)
    gate{n} = Sigmoid(up{n})
    active{n} = Mul(up{n}, gate{n})
    down{n} = MatMul(active{n}, down{n}_weights)
    x{next} = Add(middle{n}, down{n})
"""
END = """
    head = Transpose(embedding)
    logits = MatMul(last, head)
"""


def weights(config: Config) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    width, kept = config.width, config.kept_heads * config.depth
    layer = {"q": (width, width), "k": (width, kept), "v": (width, kept), "out": (width, width)}
    layer |= {"up": (width, config.hidden), "down": (config.hidden, width)}
    shapes = {"embedding": (config.vocabulary, width)}
    shapes |= {f"{k}{n}_weights": layer[k] for n in range(config.layers) for k in layer}
    return {k: random.standard_normal(v, "f4") * v[0] ** -0.5 for k, v in shapes.items()}


def _constants(config: Config) -> dict[str, np.ndarray]:
    depth = config.depth
    whole = {"zero": 0, "one": 1, "axis_1": [1], "axis_2": [2], "axes_1_3": [1, 3]}
    whole |= {"last_axis": [-1], "split_shape": [0, 0, -1, depth], "joined_shape": [0, 0, -1]}
    whole |= {"group_shape": [1, 1, config.heads // config.kept_heads, 1, 1]}
    whole |= {"heads_shape": [1, config.heads, -1, depth]}
    real = {"epsilon": 1e-6, "scale": depth**-0.5, "open": 0, "closed": np.finfo("f4").min}
    real |= {"frequencies": np.tile(10_000 ** -np.arange(0, 1, 2 / depth), 2)}
    arrays = {name: np.array(value, "i8") for name, value in whole.items()}
    return arrays | {name: np.array(value, "f4") for name, value in real.items()}


def _layer(n: int) -> str:
    parts = [NORM.format(x=f"x{n}", y=f"first{n}")]
    parts += [HEADS.format(x=f"first{n}", y=f"{kind}{n}") for kind in "qkv"]
    parts += [ROTATE.format(x=f"{kind}{n}") for kind in "qk"]
    parts += [REMEMBER.format(name=f"{n}.key", x=f"k{n}_turned", y=f"keys{n}")]
    parts += [REMEMBER.format(name=f"{n}.value", x=f"v{n}", y=f"values{n}")]
    parts += [MIX.format(n=n), NORM.format(x=f"middle{n}", y=f"second{n}")]
    return "".join([*parts, FEED.format(n=n, next=n + 1)])


def graph_text(config: Config) -> str:
    names = [f"{n}.{kind}" for n in range(config.layers) for kind in ("key", "value")]
    cache = f"float[1, {config.kept_heads}, {{}}, {config.depth}]"
    inputs = ["int64[1, new] input_ids", "int64[1, whole] attention_mask"]
    inputs += ["int64[1, new] position_ids"]
    inputs += [f'{cache.format("past")} "past_key_values.{name}"' for name in names]
    outputs = [f"float[1, new, {config.vocabulary}] logits"]
    outputs += [f'{cache.format("whole")} "present.{name}"' for name in names]
    layers = "".join(map(_layer, range(config.layers)))
    body = START + layers + NORM.format(x=f"x{config.layers}", y="last") + END
    header = f"decoder ({', '.join(inputs)}) => ({', '.join(outputs)})"
    return f'<ir_version: 10, opset_import: ["" : 21]> {header} {{{body}}}'


def decoder_model(config: Config, text: str | None = None) -> onnx.ModelProto:
    """`text` stands in for the graph's own."""
    model = onnx.parser.parse_model(text or graph_text(config))
    for name, array in (weights(config) | _constants(config)).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


if __name__ == "__main__":
    onnx.save(decoder_model(Config()), sys.argv[1])
