"""Picks the front end for a model, and runs it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from lus.diagnostics import Code, Error, Span, error
from lusc.files import StrPath, same_file
from lusc.importers.model import Model, Request, Storage, TrialLength
from lusc.importers.stablehlo.formats import is_stablehlo
from lusc.models.caches.importing import with_cache
from lusc.models.caches.options import Caching
from lusc.models.clocked import carriers_in, clocked
from lusc.models.node import Imported, draft_node, polished
from lusc.models.over_time import OverTime, streamed
from lusc.support import packages

FRONT_ENDS = {
    # format, which also names its extra: the package that it needs
    "onnx": "onnx",
    "stablehlo": "jaxlib",
    "tflite": "tflite",
}

# The first byte of a protobuf message names a field. These are those of ONNX's ModelProto.
_ONNX_FIELDS = b"\x08\x12\x1a\x22\x28\x32\x3a\x42\x72"
_OTHER_FORMATS = {
    (0, b"version https://git-lfs"): "this is a Git LFS pointer; `git lfs pull` fetches the model",
    (0, b"PK\x03\x04"): "this is a zip archive; export a PyTorch or Keras model to ONNX first",
    (0, b"\x89HDF"): "this is an HDF5 file; export a Keras model to ONNX first",
    (4, b"ORTM"): "this is ONNX Runtime's own format; import the .onnx file that it was made from",
}


def import_model(
    model: StrPath | bytes | Any,
    output: StrPath | None = None,
    *,
    name: str = "main",
    format: str = "auto",
    state: Mapping[str, str] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    fixed: Mapping[str, ArrayLike] | None = None,
    initial: Mapping[str, ArrayLike] | None = None,
    stream: Mapping[str, int] | None = None,
    slide: Mapping[str, int] | None = None,
    hop: int = 1,
    on: Mapping[str, str] | None = None,
    cache: Mapping[str, str] | None = None,
    cache_mask: str | None = None,
    cache_position: str | None = None,
) -> Imported:
    """Makes a node of an ONNX, StableHLO or TensorFlow Lite model, and saves it to any `output`.

    `model` is a path, a file's content, StableHLO text, an `onnx.ModelProto` or a JAX `Exported`.
    `state` pairs inputs with the outputs that feed them on the next cycle. They start from
    `initial`, else from their default in the model, else from zero, or a quantized state's zero
    point. `shapes` gives the sizes that the model leaves open, and `fixed` turns inputs into
    constants.

    `stream` or `slide` names inputs and their time axes, of which the node then takes `hop`
    positions a cycle. With `stream` it gives the model's result on the whole sequence, piece by
    piece. With `slide` it gives the result on each window of the model's own length.

    `on` puts ports on the cycles in which another port is true, as in `{"label": "labelled"}`.

    `cache` pairs pasts with the presents that grow from them, many at once by a `*`. The node keeps
    as many positions as `shapes` gives a past, and feeds `cache_mask` and `cache_position` itself.
    """
    if format != "auto" and format not in FRONT_ENDS:
        raise ValueError(f"format is one of auto, {', '.join(FRONT_ENDS)}, not {format!r}")
    over_time = OverTime.of(stream, slide, hop)
    on = carriers_in(on)
    if on and over_time:
        raise ValueError("on goes with neither stream nor slide")
    caching = Caching.of(cache, cache_mask, cache_position)
    if caching and over_time:
        raise ValueError("cache goes with neither stream nor slide")
    if isinstance(model, str) and "func.func" in model and "{" in model:
        model = model.encode()
    path = Path(model) if isinstance(model, str | PathLike) else None
    with _placed_at(path):
        if path is not None and output is not None and same_file(output, path):
            raise error(Code.INPUT, "the output would replace the model")
        request = Request(
            _content(path or model), Storage(path), shapes or {}, fixed or {}, state or {}
        )
        format = detect_format(request.data) if format == "auto" else format
        if format == "onnx":
            request = _with_weights_apart(request)

        def node_of(read: Model) -> Imported:
            if path is not None:
                read.files.append(path.absolute())
            return draft_node(read, name, state, initial)

        def draft(trial: TrialLength | None) -> Imported:
            return node_of(read_model(replace(request, trial=trial), format))

        if caching:
            read = partial(read_model, format=format)
            imported = clocked(with_cache(read, request, caching, node_of), on)
        elif over_time is None:
            imported = clocked(polished(draft(None)), on)
        else:
            imported = polished(streamed(draft, over_time))
    if output is not None:
        imported.save(output)
    return imported


def read_model(request: Request, format: str = "auto") -> Model:
    format = detect_format(request.data) if format == "auto" else format
    packages.require(FRONT_ENDS[format], "reading this model")
    return import_module(f"lusc.importers.{format}.reader").read(request)


def _with_weights_apart(request: Request) -> Request:
    packages.require("onnx", "reading this model")
    from lusc.importers.onnx.weight_store import split_weights

    data, held = split_weights(request.data)
    return replace(request, data=data, storage=replace(request.storage, held=held))


def detect_format(data: bytes) -> str:
    if data.startswith(b"TFL3", 4):
        return "tflite"
    # Nearly every ONNX file starts with its IR version, which no text does.
    if not data.startswith(b"\x08") and is_stablehlo(data):
        return "stablehlo"
    known = (text for (at, magic), text in _OTHER_FORMATS.items() if data.startswith(magic, at))
    help = next(known, None) if data else "the file is empty"
    if help is None and data[0] in _ONNX_FIELDS:
        return "onnx"
    message = "this is neither an ONNX model nor StableHLO nor TensorFlow Lite"
    raise error(Code.INPUT, message, help=help)


def _content(model: Any) -> bytes:
    if isinstance(model, Path):
        try:
            return model.read_bytes()
        except OSError as failure:
            raise error(Code.INPUT, f"cannot read the model: {failure.strerror}") from None
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return model.SerializeToString()
    if hasattr(model, "mlir_module_serialized"):
        return bytes(model.serialize())
    kinds = "a path, bytes, StableHLO text, an onnx.ModelProto or a jax.export.Exported"
    raise TypeError(f"a model is {kinds}, not {type(model).__name__}")


@contextmanager
def _placed_at(path: Path | None) -> Iterator[None]:
    try:
        yield
    except Error as problem:
        if path is None:
            raise
        span = Span(str(path))
        raise Error(replace(d, span=d.span or span) for d in problem.diagnostics) from None
