"""An instance's named state as a safetensors file.

That format has no wide complex type, so a complex array is stored as pairs along a last axis.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from lus.analysis.state import StateEntry
from lus.arrays import Array, dtype_of
from lus.diagnostics import Code, Error, Span, error
from lusc.runtime.instance import Instance
from lusc.support.values import BFLOAT16

_DTYPES = {
    "BOOL": np.dtype(bool),
    "BF16": BFLOAT16,
    "C64": np.dtype("<c8"),
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    **{f"{kind}{8 * n}": np.dtype(f"<{kind.lower()}{n}") for kind in "IU" for n in (1, 2, 4, 8)},
}


def state_bytes(instance: Instance) -> bytes:
    return save({name: _paired(array) for name, array in instance.state().items()})


def read_state_file(path: str) -> dict[str, Array]:
    try:
        tensors = deserialize(Path(path).read_bytes())
    except SafetensorError:
        message = "this is no safetensors file, or it is damaged"
        raise error(Code.INPUT, message, Span(path), "--save-state writes one") from None
    arrays: dict[str, Array] = {}
    for name, tensor in sorted(tensors):
        if (dtype := _DTYPES.get(tensor["dtype"])) is None:
            raise error(
                Code.INPUT, f"no state can be {tensor['dtype']}, as `{name}` is", Span(path)
            )
        array = np.frombuffer(tensor["data"], dtype).reshape(tensor["shape"])
        arrays[name] = array.view(np.uint8) != 0 if dtype.kind == "b" else array
    return arrays


def load_state(
    instance: Instance, entries: Sequence[StateEntry], arrays: dict[str, Array], path: str
) -> None:
    """Sets an instance's state to the `arrays` of a file, at which any error then points."""
    complexes = {e.name for e in entries if dtype_of(e.type).kind == "c"}
    given = {name: _unpaired(x) if name in complexes else x for name, x in arrays.items()}
    try:
        instance.set_state(given)
    except Error as problem:
        raise Error([replace(each, span=Span(path)) for each in problem.diagnostics]) from None


def _paired(array: Array) -> Array:
    return np.stack([np.real(array), np.imag(array)], -1) if array.dtype.kind == "c" else array


def _unpaired(array: Array) -> Array:
    if array.dtype not in (np.float32, np.float64) or array.shape[-1:] != (2,):
        return array
    return array.view(f"c{2 * array.itemsize}")[..., 0]
