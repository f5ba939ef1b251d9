"""Writes a model with 200 MB of weights in each format. Each writer loads its own packages."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_WIDTH = 2048
_BYTES = 12 * 4 * _WIDTH**2
_CACHE = "--cache past_key_values.*=present.* --cache-mask attention_mask"
_CACHE += " --cache-position position_ids --shape input_ids=1x1 --shape past*=1x4x256x64"


class LargeModel(NamedTuple):
    write: Callable[[Path], None]
    input: str
    import_flags: str = ""


def _decoder(path: Path, halves: bool = False) -> None:
    """With `halves` it has twice the weights, which it stores as `f16` and casts."""
    import onnx

    from samples.decoder.model import Config, decoder_model

    copies = 1 + halves
    model = decoder_model(Config(32_000 * copies, 768, 4 * copies, 12, 4, 3072))
    for tensor in model.graph.initializer:
        if halves and len(tensor.dims) == 2:
            name = tensor.name
            narrow = onnx.numpy_helper.to_array(tensor).astype("f2")
            tensor.CopyFrom(onnx.numpy_helper.from_array(narrow, f"{name}_f16"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=1))
    onnx.save(model, path)


def _layers(dtype: str) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    shape = (_BYTES // np.dtype(dtype).itemsize // _WIDTH**2, _WIDTH, _WIDTH)
    if dtype == "int8":
        return list(random.integers(-127, 128, shape, np.int8))
    return list((random.standard_normal(shape, np.float32) * _WIDTH**-0.5).astype(dtype))


def _stablehlo(path: Path, dtype: str = "float32") -> None:
    import jax

    layers = _layers(dtype)

    def network(x: Any) -> Any:
        for weights in layers:
            x = jax.numpy.tanh(x @ weights)
        return x

    path.write_bytes(jax.export.export(jax.jit(network))(layers[0][0]).serialize())


def _quantized_onnx(path: Path) -> None:
    import onnx

    layers = {f"w{n}": weights for n, weights in enumerate(_layers("int8"))}
    body = "".join(
        f"""q{n} = QuantizeLinear(x{n}, step, zero)
            d{n} = DequantizeLinear(q{n}, step, zero)
            f{n} = DequantizeLinear(w{n}, scale, zero)
            x{n + 1} = MatMul(d{n}, f{n})
        """
        for n in range(len(layers))
    )
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 21]>
        network (float[1, {_WIDTH}] x0) => (float[1, {_WIDTH}] x{len(layers)})
        <float step = {{0.1}}, float scale = {{0.0003}}, int8 zero = {{0}}> {{ {body} }}"""
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, k) for k, w in layers.items())
    onnx.save(model, path)


def _tflite(path: Path, dtype: str) -> None:
    import flatbuffers
    from tflite_micro.python.tflite_micro.runtime import schema_fb as schema

    def record(kind: str, **fields: Any) -> Any:
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def tensor(name: str, rows: int, scale: float, buffer: int = 0) -> Any:
        scales = record("QuantizationParameters", scale=[scale], zeroPoint=[0])
        made = record("Tensor", name=name, shape=[rows, _WIDTH], buffer=buffer)
        made.type = getattr(schema.TensorType, dtype.upper())
        made.quantization = scales if dtype == "int8" else None
        return made

    layers = _layers(dtype)
    count = len(layers)
    tensors = [tensor(f"x{n}", 1, 0.1) for n in range(count + 1)]
    tensors += [tensor(f"w{n}", _WIDTH, 0.0003, buffer=n + 1) for n in range(count)]
    ops = [record("Operator", inputs=[n, count + 1 + n, -1], outputs=[n + 1]) for n in range(count)]
    dense = schema.BuiltinOperator.FULLY_CONNECTED
    model = record(
        "Model",
        version=3,
        operatorCodes=[record("OperatorCode", builtinCode=dense, deprecatedBuiltinCode=dense)],
        subgraphs=[record("SubGraph", tensors=tensors, operators=ops, inputs=[0], outputs=[count])],
        buffers=[record("Buffer"), *(record("Buffer", data=w.view("u1").ravel()) for w in layers)],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())


MODELS = {
    "onnx": LargeModel(_decoder, "input_ids", _CACHE),
    "onnx-f16": LargeModel(partial(_decoder, halves=True), "input_ids", _CACHE),
    "onnx-int8": LargeModel(_quantized_onnx, "x0"),
    "stablehlo": LargeModel(_stablehlo, "arg0"),
    "stablehlo-bf16": LargeModel(partial(_stablehlo, dtype="bfloat16"), "arg0"),
    "tflite": LargeModel(partial(_tflite, dtype="float32"), "x0"),
    "tflite-int8": LargeModel(partial(_tflite, dtype="int8"), "x0"),
}
