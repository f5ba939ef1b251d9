"""Networks whose activations get their channels last, and the copies round them."""

import os

import numpy as np
import pytest

import lusc
from benchmarks.speed import networks
from benchmarks.speed.peers import session
from lus.text.printer import to_text
from lusc import pipeline
from lusc.codegen import Options, targets
from lusc.codegen.ir.ops import Nest
from lusc.codegen.ir.patterns import copied_part
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node
from tests.lusc.codegen.stages import code_after, contractions
from tests.machines import TARGETS


class RandomNetwork:
    """Layers, and whatever may stand between them and need the order as it was written."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.shape = (self.pick(1, 1, 2), self.pick(1, 3, 16, 20), *self.random.integers(9, 22, 2))
        self.shape = self.input_shape = tuple(map(int, self.shape))
        self.net = networks.Network(*self.shape)
        self.x = "x"
        self.sides = []
        others = self.pool, self.residual, self.joined, self.padded, self.cut, self.turned
        others += self.gated, self.regrouped, self.depthwise, self.branched, self.normalized
        others += self.widened, self.grouped, self.overlapped
        for _ in range(4):
            self.conv()
            self.pick(*others)()
        flat = [self.net.reshaped(x, -1) for x in (self.x, *self.sides)]
        self.model = self.net.model(self.net.op("Concat", *flat, axis=0))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def integers(self, *numbers):
        return self.net.stored(numbers, np.int64)

    def conv(self):
        batch, inputs, *size = self.shape
        outputs = self.pick(16, 19, 32, 32, 40, 48, 3, 1, 8)
        window = self.pick((3, 3), (3, 3), (3, 3), (1, 3), (3, 1), (1, 1), (5, 3), (2, 2))
        stride, spacing = self.pick((1, 1), (1, 1), (1, 1), (1, 1), (2, 1), (1, 2))
        reach = [(n - 1) * spacing for n in window]
        pads = [self.pick(0, n // 2, n) if min(size) > 4 else n for n in reach * 2]
        geometry = {"strides": [stride] * 2, "dilations": [spacing] * 2, "pads": pads}
        self.x = self.net.conv(self.x, inputs, outputs, window, **geometry)
        self.x = self.net.op(self.pick("Relu", "LeakyRelu", "Elu", "Identity"), self.x)
        size = [(size[n] + sum(pads[n::2]) - reach[n] - 1) // stride + 1 for n in range(2)]
        self.shape = batch, outputs, *size

    def pool(self):
        size = self.shape[2:]
        window = [min(n, self.pick(1, 2, 2, 3)) for n in size]
        strides = self.pick(window, window, [2, 1])
        kind = self.pick("MaxPool", "AveragePool")
        self.x = self.net.op(kind, self.x, kernel_shape=window, strides=strides)
        size = [(n - k) // s + 1 for n, k, s in zip(size, window, strides, strict=True)]
        self.shape = *self.shape[:2], *size

    def residual(self):
        self.x = self.net.op("Add", self.x, self.net.conv(self.x, self.shape[1], self.shape[1]))

    def joined(self):
        axis = self.pick(0, 1, 1, 2, 3)
        other = self.pick(self.net.op("Neg", self.x), self.net.weights(*self.shape))
        self.x = self.net.op("Concat", *self.pick((self.x, other), (other, self.x)), axis=axis)
        self.shape = tuple(size * (1 + (n == axis)) for n, size in enumerate(self.shape))

    def padded(self):
        widths = [0, self.pick(0, 2), 1, 0, 0, 0, self.pick(0, 2), 1]
        mode = self.pick("constant", "edge")
        self.x = self.net.op("Pad", self.x, self.integers(*widths), mode=mode)
        self.shape = tuple(size + sum(widths[n::4]) for n, size in enumerate(self.shape))

    def cut(self):
        axis = self.pick(1, 2, 3)
        kept = range(self.shape[axis])[
            self.pick(slice(1, None), slice(None, None, -1), slice(0, None, 2))
        ]
        if kept:
            bounds = kept.start, kept.stop if kept.stop >= 0 else -999, axis, kept.step
            self.x = self.net.op("Slice", self.x, *map(self.integers, bounds))
            self.shape = (*self.shape[:axis], len(kept), *self.shape[axis + 1 :])

    def turned(self):
        order = self.pick((0, 1, 3, 2), (0, 3, 2, 1), (0, 2, 3, 1))
        self.x = self.net.op("Transpose", self.x, perm=order)
        self.shape = tuple(self.shape[n] for n in order)

    def gated(self):
        means = self.net.op("ReduceMean", self.x, axes=self.pick([2, 3], [1], [3]))
        self.x = self.net.op("Mul", self.x, self.net.op("Sigmoid", means))

    def regrouped(self):
        batch, channels, height, width = self.shape
        self.shape = self.pick((batch, channels, width, height), (batch, height, channels, width))
        self.x = self.net.reshaped(self.x, *self.shape)

    def depthwise(self):
        self.x = self.net.conv(self.x, self.shape[1], self.shape[1], group=self.shape[1])

    def widened(self):
        batch, inputs, height, width = self.shape
        outputs = self.pick(2, 16, 24)
        taps = self.pick(2, 4, 5)
        kernel = self.net.weights(inputs, outputs, 1, taps)
        self.x = self.net.op("ConvTranspose", self.x, kernel, strides=[1, 2])
        self.shape = batch, outputs, height, 2 * (width - 1) + taps

    def grouped(self):
        self.x = self.net.conv(self.x, self.shape[1], 32, group=2 - self.shape[1] % 2)
        self.shape = self.shape[0], 32, *self.shape[2:]

    def overlapped(self):
        kind = self.pick("MaxPool", "AveragePool")
        self.x = self.net.op(kind, self.x, kernel_shape=[3, 3], pads=[1] * 4)

    def branched(self):
        self.sides.append(self.x)
        self.pool()

    def normalized(self):
        self.x = self.net.normalized(self.x, self.shape[1])


def imported(model, **options):
    return lusc.import_model(model.SerializeToString(), **options).load()


@pytest.mark.parametrize("seed", range(80 if os.environ.get("LUSC_LONG") else 6))
def test_a_random_network_agrees_with_onnx_runtime(seed):
    network = RandomNetwork(seed)
    x = network.random.normal(size=(2, *network.input_shape)).astype(np.float32)
    theirs = session(network.model.SerializeToString())
    expected = np.array([theirs.run(None, {"x": each})[0] for each in x])
    (y,) = native(imported(network.model), [x], 2, (HOST, "sse2")[seed % 3 == 2]).outputs
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def assert_agrees_with_onnx_runtime(model, x, **how):
    (expected,) = session(model.SerializeToString()).run(None, {"x": x})
    (y,) = native(imported(model), [x[None]], 1, **how).outputs
    np.testing.assert_allclose(y[0], expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def kernels_of(model, target):
    code = code_after("choose-kernels", pipeline_text(model), target)
    return [op.kernel.name for op in contractions(code)]


def test_layers_that_gain_are_not_held_back_by_later_ones_that_would_lose():
    net = networks.Network(1, 1, 64, 48)
    x = net.pool(net.op("Elu", net.conv("x", 1, 20)), window=(1, 3))
    for _ in range(8):
        x = net.conv(x, 20, 20, (1, 1))
    assert kernels_of(net.model(x), "avx512") == ["convolution direct", *["tiled across"] * 8]


def test_thin_layers_sum_along_their_channels_and_taps():
    net = networks.Network(1, 12, 21, 7)
    x = net.conv(net.op("Transpose", "x", perm=[0, 3, 1, 2]), 7, 3, (3, 9))
    model = net.model(net.conv(net.op("Relu", net.conv(x, 3, 33, (5, 5))), 33, 1, (7, 3)))
    assert kernels_of(model, "avx512") == ["tiled along", "convolution direct", "tiled along"]
    assert_agrees_with_onnx_runtime(model, noise(1, 12, 21, 7), sanitize=True)


def test_arithmetic_on_a_transposed_tensor_reads_a_copy():
    net = networks.Network(2, 35, 19)
    model = net.model(net.op("Tanh", net.op("Transpose", "x", perm=[0, 2, 1])))
    assert "lus_transpose" in imported(model).compile(target="avx2", blocks=False).source
    assert_agrees_with_onnx_runtime(model, noise(2, 35, 19), blocks=False)


def test_a_stack_is_transposed_once_at_its_end():
    text = pipeline_text(networks.stack(24, 24, 2))
    code = code_after("fuse", text)
    assert [op.kernel.name.split()[0] for op in contractions(code)] == ["convolution"] * 6
    reads = [op for op in code.cycle.ops if isinstance(op, Nest) and op.loads]
    assert [op.writes[0].target.size for op in reads if not copied_part(op)] == [128 * 3 * 3]


def pipeline_text(model):
    return to_text(pipeline.embed_weights(imported(model).module))


def test_a_small_network_gives_up_its_block_step():
    net = networks.Network(1, 1, 16, 16)
    program = imported(net.model(net.pool(net.conv(net.conv("x", 1, 16), 16, 16))))
    stages = {}
    options = Options(targets.target("avx2"))
    pipeline.compile_node(
        program.module, "main", options, lambda n, show: stages.update({n: show()})
    )
    assert "routine main.block" in stages["prune"]
    assert "routine main.block" not in stages["choose-layouts"]
    assert "kernel convolution winograd" in stages["choose-kernels"]


def test_a_streamed_network_keeps_its_state_as_written():
    net = networks.Network(1, 1, "time", 16)
    x = "x"
    for inputs in (1, 32, 32):
        x = net.op("Relu", net.conv(x, inputs, 32, pads=[2, 1, 0, 1]))
    model = net.model(x)
    signal = np.random.default_rng(0).normal(size=(1, 1, 32, 16)).astype(np.float32)
    (expected,) = session(model.SerializeToString()).run(None, {"x": signal})
    hops = np.split(signal, 4, axis=2)
    program = imported(model, stream={"x": 2}, hop=8)
    assert "lus_convolve" in program.compile(target="avx2").source
    first = program.instantiate(backend="native")
    second = program.instantiate(backend="reference")
    parts = [first.step({"x": hop})["y"] for hop in hops[:2]]
    second.restore(first.snapshot())
    parts += [second.step({"x": hop})["y"] for hop in hops[2:]]
    np.testing.assert_allclose(np.concatenate(parts, 2), expected, rtol=0, atol=1e-5)


SCORES = node(
    {"q": "tensor<3x21x8xf32>", "k": "tensor<3x37x8xf32>"},
    {"s": "tensor<3x21x37xf32>"},
    [
        '%s = lus.composite "dot"(%q, %k) {spec = "hqd,hkd->hqk"}'
        " : (tensor<3x21x8xf32>, tensor<3x37x8xf32>) -> tensor<3x21x37xf32>"
    ],
)


def test_short_sums_of_two_signals_get_a_lane_each():
    (op,) = contractions(code_after("choose-kernels", SCORES))
    assert op.kernel.name == "tiled across"
    random = np.random.default_rng(0)
    inputs = [random.integers(-9, 9, (1, 3, n, 8)) for n in (21, 37)]
    assert_agrees(SCORES, inputs, 1, blocks=False)


@pytest.mark.parametrize("target", TARGETS[:4])
def test_transposing_copies_stay_inside_their_tensors(target):
    shapes = [(2, 16, 32), (1, 9, 45), (3, 19, 11), (2, 5, 4)]
    inputs, outputs, lines = {}, {}, []
    for n, (count, rows, columns) in enumerate(shapes):
        x = inputs[f"x{n}"] = f"tensor<{count}x{rows}x{columns}x{'fi'[n % 2]}32>"
        y = outputs[f"y{n}"] = f"tensor<{count}x{columns}x{rows}x{'fi'[n % 2]}32>"
        lines.append(f"%e{n} = tensor.empty() : {y}")
        lines.append(
            f"%y{n} = linalg.transpose ins(%x{n} : {x}) outs(%e{n} : {y}) permutation = [0, 2, 1]"
        )
    program = lusc.loads(node(inputs, outputs, lines))
    assert "lus_transpose" in program.compile(target=target, blocks=False).source
    values = [np.arange(np.prod(shape)).reshape(1, *shape) for shape in shapes]
    assert_agrees(program, values, 1, target=target, sanitize=True, blocks=False)
