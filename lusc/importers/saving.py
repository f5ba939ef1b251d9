"""Writes an imported node as text, with its large constants in a `.safetensors` file."""

import json
import os
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError, safe_open
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from lus.arrays import Array, element_type, to_array
from lus.base.cloning import module_of
from lus.base.names import UniqueNames, given_name, set_name
from lus.diagnostics import Code, Span, error
from lus.ops import NodeOp, WeightsOp
from lus.text.printer import to_text
from lus.weights import safetensors_name
from lusc.files import Content, atomic_write_all, same_file

INLINE_ELEMENTS = 16
"""A constant with more elements than this goes to the weights file."""


def weights_path(path: Path) -> Path:
    is_taken = path.suffix == ".safetensors"
    return Path(f"{path}.safetensors") if is_taken else path.parent / f"{path.stem}.safetensors"


def save(module: ModuleOp, path: Path, sources: Iterable[Path]) -> list[Path]:
    """Both files appear, or neither. They may replace none of the model's own `sources`."""
    module = module_of(module.ops)
    beside = weights_path(path)
    weights: dict[str, Array] = {}
    for node in module.ops:
        if isinstance(node, NodeOp):
            weights |= _move_out(node, beside.name)
    files: dict[Path, Content] = {path: to_text(module)}
    if weights:
        mark = {"lusc.node": quote(os.fsencode(path.name))}
        _require_replaceable(beside, mark)
        files[beside] = _safetensors(weights, mark)
    for written, source in product(files, sources):
        if same_file(written, source):
            message = f"the output would replace {source}, which is part of the model"
            raise error(Code.INPUT, message, Span(str(written)), "choose another output")
    atomic_write_all(files)
    return list(files)


def _safetensors(weights: dict[str, Array], mark: dict[str, str]) -> list[memoryview]:
    """Gives the pieces of the file. The library would copy all the weights twice."""
    header: dict[str, object] = {"__metadata__": mark}
    pieces: list[memoryview] = []
    start = 0
    # The widest come first, so that each is aligned.
    for key, array in sorted(weights.items(), key=lambda item: (-item[1].itemsize, item[0])):
        dtype = safetensors_name(element_type(array.dtype))
        offsets = [start, start + array.nbytes]
        header[key] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        pieces.append(array.reshape(-1).view(np.uint8).data)
        start += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return [memoryview(len(text).to_bytes(8, "little") + text), *pieces]


def _require_replaceable(path: Path, mark: dict[str, str]) -> None:
    """The user never named this file, and a checkpoint beside its model often has the name."""
    if not path.is_file():
        return
    try:
        with safe_open(path, "numpy") as file:
            if file.metadata() == mark:
                return
    except (SafetensorError, OSError):
        pass
    message = "the weights would replace this file, which was not written for this node"
    raise error(Code.INPUT, message, Span(str(path)), "choose another output, or remove the file")


def _move_out(node: NodeOp, file: str) -> dict[str, Array]:
    """Replaces large constants by `lus.weights`, which must stand in the node's own block."""
    weights: dict[str, Array] = {}
    keys = UniqueNames("__metadata__")
    for outer in list(node.block.ops):
        for op in list(outer.walk()):
            if (array := _large_constant(op)) is not None:
                [result] = op.results
                key = keys.take(given_name(result) or "weights")
                weights[key] = np.ascontiguousarray(array)
                load = WeightsOp(file, key, result.type)
                node.block.insert_op_before(load, outer)
                result.replace_all_uses_with(load.result)
                set_name(load.result, key)
                op.detach()
                op.erase()
    return weights


def _large_constant(op: Operation) -> Array | None:
    if op.name != "arith.constant":
        return None
    array = to_array(op.properties["value"])
    # A splat is short as text, and complex numbers are not in every release of the format.
    is_large = array.size > INLINE_ELEMENTS and any(array.strides) and array.dtype.kind != "c"
    return array if is_large else None
