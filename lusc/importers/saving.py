"""Writes an imported node as text, with its large constants in a `.safetensors` file."""

import os
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as safetensors_bytes
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from lus.arrays import Array, to_array
from lus.base.cloning import module_of
from lus.base.names import UniqueNames, given_name, set_name
from lus.diagnostics import Code, Span, error
from lus.ops import NodeOp, WeightsOp
from lus.text.printer import to_text
from lusc.files import atomic_write_all, same_file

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
    files: dict[Path, str | bytes] = {path: to_text(module)}
    if weights:
        mark = {"lusc.node": quote(os.fsencode(path.name))}
        _require_replaceable(beside, mark)
        files[beside] = safetensors_bytes(weights, mark)
    for written, source in product(files, sources):
        if same_file(written, source):
            message = f"the output would replace {source}, which is part of the model"
            raise error(Code.INPUT, message, Span(str(written)), "choose another output")
    atomic_write_all(files)
    return list(files)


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
