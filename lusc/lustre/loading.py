"""Constants from outside the source: files of weights, and arrays."""

from dataclasses import replace

import numpy as np

from lus.arrays import Array, dtype_named
from lus.diagnostics import Code
from lus.ops import WeightsOp
from lus.weights import WeightFiles, file_of
from lusc.arrays.dtypes import BOOL
from lusc.arrays.tensor import constant
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import FileEntry, Flow, Numeral
from lusc.lustre.core.types import BOOLEAN, INT, DataType, has_lustre_type

SUFFIXES = (".npy", ".npz", ".safetensors")

_SAFETENSORS_KINDS = {"I": "int", "U": "uint", "F": "float", "C": "complex"}


def loaded_constant(env: Environment, path: str, key: str | None, extent: range) -> Flow | Numeral:
    """Reads a tensor. `path` starts from the folder of the program's top file."""
    probe = WeightsOp(path, key, BOOLEAN.ir)
    probe.location = env.location(extent)
    files = WeightFiles()
    entry = files.entry(probe)
    env.body.program.files.append(file_of(probe))
    dtype = _dtype_named(entry.dtype)
    if dtype is None:
        raise env.error(Code.UNSUPPORTED, f"{path} holds {entry.dtype}, not numbers", extent)
    term = constant_from(env, files.read(probe, entry, dtype), extent, has_width=True)
    return replace(term, entry=FileEntry(path, key)) if isinstance(term, Numeral) else term


def _dtype_named(name: str) -> np.dtype | None:
    if name == "BF16":
        return dtype_named("bfloat16")
    if name[:1] in _SAFETENSORS_KINDS:
        name = _SAFETENSORS_KINDS[name[0]] + name[1:]
    return dtype_named(name.lower()) if has_lustre_type(name.lower()) else None


def constant_from(env: Environment, array: Array, extent: range, has_width: bool) -> Flow | Numeral:
    """Makes a term that takes the type that it needs, and else the array's, if it `has_width`."""
    dtype = array.dtype.newbyteorder("=") if not array.dtype.isnative else array.dtype
    if not has_lustre_type(dtype.name) or array.size == 0:
        raise env.error(
            Code.INPUT, "a constant holds at least one number, and only numbers", extent
        )
    array = array.astype(dtype, copy=False)
    if dtype == BOOL or dtype.kind == "c":
        return Flow(constant(array), extent)
    if DataType(dtype).kind in "iu" and not has_width:
        return Numeral(array.astype(object), extent, INT)
    return Numeral(array, extent, dtype)
