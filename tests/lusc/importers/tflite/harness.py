"""Writes small `.tflite` models, and compares their imports with tflite-micro and LiteRT.

m = Sketch(seed)
x = m.input([1, 8], "int8")                       # with a random scale and zero point
y = m.op("LOGISTIC", [x], m.tensor([1, 8], "int8", 1 / 256, -128))
assert_agrees(m.finish(y))
"""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import pytest

import lusc

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
schema = runtime.schema_fb

ARENA_BYTES = 16 * 2**20
SAME, VALID = 0, 1


@dataclass
class Handle:
    """A tensor of a sketch."""

    index: int
    shape: list
    type: str
    scale: object
    zero_point: int


class Sketch:
    """A graph that is being written. `subgraph` adds another to the same model."""

    def __init__(self, seed=0, model=None):
        self.rng = np.random.default_rng(seed)
        if model is None:
            model = schema.ModelT()
            model.version = 3
            model.buffers = [schema.BufferT()]
            model.operatorCodes = []
            model.subgraphs = []
        self.model = model
        self.number = len(model.subgraphs)
        self.graph = schema.SubGraphT()
        self.graph.tensors = []
        self.graph.inputs = []
        self.graph.outputs = []
        self.graph.operators = []
        model.subgraphs.append(self.graph)

    def subgraph(self):
        return Sketch(self.rng, self.model)

    def between(self, low, high):
        """Draws an integer; both ends are included."""
        return int(self.rng.integers(low, high + 1))

    def choice(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def scale(self, low, high):
        return float(np.float32(np.exp(self.rng.uniform(np.log(low), np.log(high)))))

    def tensor(self, shape, type, scale="random", zero_point=None, axis=0, is_variable=False):
        """Declares a tensor. By default, one of int8 or int16 spans a few units."""
        if isinstance(scale, str):
            steps = {"int8": 128, "uint8": 128, "int16": 32768}.get(type)
            scale = steps and self.scale(1, 8) / steps
            zero_points = {"int8": (-128, 127), "uint8": (0, 255)}.get(type, (0, 0))
            zero_point = self.between(*zero_points) if zero_point is None else zero_point
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.graph.tensors)}"
        tensor.shape = [int(size) for size in shape]
        tensor.type = getattr(schema.TensorType, type.upper())
        tensor.isVariable = is_variable
        if scale is not None and type != "float32":
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.ravel(scale).tolist()
            tensor.quantization.zeroPoint = [zero_point or 0] * np.size(scale)
            tensor.quantization.quantizedDimension = axis
        self.graph.tensors.append(tensor)
        return Handle(len(self.graph.tensors) - 1, tensor.shape, type, scale, zero_point or 0)

    def like(self, x, shape=None):
        return self.tensor(x.shape if shape is None else shape, x.type, x.scale, x.zero_point)

    def input(self, shape, type, *args, **options):
        x = self.tensor(shape, type, *args, **options)
        self.graph.inputs.append(x.index)
        return x

    def constant(self, values, type="int32", scale=None, zero_point=0, axis=0):
        values = np.asarray(values, "int8" if type == "int4" else type)
        x = self.tensor(values.shape, type, scale, zero_point, axis)
        data = np.frombuffer(values.tobytes(), np.uint8)
        if type == "int4":
            data = np.append(data, np.zeros(data.size % 2, np.uint8))
            data = data[::2] & 15 | data[1::2] << 4
        buffer = schema.BufferT()
        buffer.data = data
        self.graph.tensors[x.index].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return x

    def op(self, name, inputs, outputs, table=None, custom=None, intermediates=(), **options):
        """Adds an op, and returns `outputs`. `table` names the class of the builtin options."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.customCode = None if hasattr(schema.BuiltinOperator, name) else name
        code.version = 2 if name == "BROADCAST_TO" else 1  # LiteRT has no older one.
        op = schema.OperatorT()
        op.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        op.inputs = [-1 if x is None else x.index for x in inputs]
        op.outputs = [x.index for x in (outputs if isinstance(outputs, list) else [outputs])]
        op.intermediates = [x.index for x in intermediates] or None
        op.customOptions = custom and list(custom)
        if table:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            op.builtinOptions = getattr(schema, f"{table}OptionsT")()
            for key, value in options.items():
                head, *words = key.split("_")
                field = head + "".join(word.title() for word in words)
                assert hasattr(op.builtinOptions, field), field
                setattr(op.builtinOptions, field, value)
        self.graph.operators.append(op)
        return outputs

    def finish(self, *outputs):
        """Names this graph's outputs, and returns the file."""
        self.graph.outputs = [x.index for x in outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def random_values(rng, shape, dtype):
    """Draws floats about an offset, small integers of 32 bits or more, and any of fewer."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0.5, 2, shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.itemsize < 4 else (-999, 999)
    return rng.integers(low, high + 1, shape).astype(dtype)


def random_inputs(data, cycles, seed=0):
    graph = runtime.convert_bytearray_to_object(data).subgraphs[0]
    types = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
    rng = np.random.default_rng(seed)
    tensors = [graph.tensors[index] for index in graph.inputs]
    return [random_values(rng, [cycles, *x.shape], types[x.type]) for x in tensors]


def run_micro(data, inputs):
    """Runs tflite-micro. Inputs and outputs are lists of arrays, with the cycles first."""
    count = len(runtime.convert_bytearray_to_object(data).subgraphs[0].outputs)
    interpreter = runtime.Interpreter.from_bytes(data, arena_size=ARENA_BYTES)
    rows = []
    for values in zip(*inputs, strict=True):
        for position, value in enumerate(values):
            interpreter.set_input(np.array(value), position)
        interpreter.invoke()
        rows.append([np.array(interpreter.get_output(position)) for position in range(count)])
    return [np.stack(column) for column in zip(*rows, strict=True)]


def run_litert(data, inputs):
    """As `run_micro`, with LiteRT's reference kernels."""
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    kernels = litert.OpResolverType.BUILTIN_REF
    interpreter = litert.Interpreter(model_content=data, experimental_op_resolver_type=kernels)
    ports = [port["index"] for port in interpreter.get_input_details()]
    for port, values in zip(ports, inputs, strict=True):
        interpreter.resize_tensor_input(port, values.shape[1:])
    interpreter.allocate_tensors()
    rows = []
    for values in zip(*inputs, strict=True):
        for port, value in zip(ports, values, strict=True):
            interpreter.set_tensor(port, np.array(value))
        interpreter.invoke()
        rows.append([interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()])
    return [np.stack(column) for column in zip(*rows, strict=True)]


def run_imported(data, inputs, backend="reference", **options):
    """As `run_micro`, with the node that the model is imported as."""
    instance = lusc.import_model(data, **options).instantiate(backend=backend)
    interface = instance.interface
    streams = instance.run({p.label: x for p, x in zip(interface.inputs, inputs, strict=True)})
    return [streams[port.label].values for port in interface.outputs]


def assert_agrees(data, inputs=None, cycles=4, backends=("reference",), oracle=run_micro):
    """Integers must be equal, and floats within rounding. Returns the oracle's outputs."""
    inputs = random_inputs(data, cycles) if inputs is None else inputs
    expected = oracle(data, inputs)
    for backend in backends:
        for ours, theirs in zip(run_imported(data, inputs, backend), expected, strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            if theirs.dtype.kind == "f":
                peak = np.abs(theirs).max(initial=0, where=np.isfinite(theirs))
                np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * peak)
            else:
                np.testing.assert_array_equal(ours, theirs)
    return expected
