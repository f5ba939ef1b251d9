"""NumPy's element types and values, as C spells them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lusc.codegen.c.tree import Name

_STORAGE = {
    "bool": "bool",
    "float16": "uint16_t",
    "bfloat16": "uint16_t",
    "float32": "float",
    "float64": "double",
    "complex64": "float",
    "complex128": "double",
}


def storage_type(dtype: DTypeLike) -> str:
    """What memory holds: the bits of a 16-bit float, and two parts for each complex number."""
    name = np.dtype(dtype).name
    return _STORAGE.get(name) or f"{name}_t"


def literal(value: Any, dtype: DTypeLike) -> Name:
    """A constant of `storage_type(dtype)` that reads back to the same value."""
    array = np.asarray(value, dtype)
    if storage_type(dtype) == "uint16_t":
        return Name(f"0x{int(array.view(np.uint16)):04x}")
    match array.dtype.kind:
        case "b":
            return Name("true" if array else "false")
        case "f":
            return Name(_float(array))
        case "u":
            return Name(f"{int(array)}u")
    if array.itemsize >= 4 and array == np.iinfo(array.dtype).min:
        return Name(f"INT{8 * array.itemsize}_MIN")
    return Name(str(int(array)))


def literals(array: np.ndarray[Any, Any]) -> list[str]:
    """The text of each `literal` of a vector, quickly enough for millions of weights."""
    if storage_type(array.dtype) == "uint16_t":
        return [f"0x{bits:04x}" for bits in array.view(np.uint16).tolist()]
    if array.dtype.kind == "f":
        words = [str(number) + "f" * (array.itemsize == 4) for number in array]
        special = ~np.isfinite(array)
    elif array.dtype.kind == "i":
        words = list(map(str, array.tolist()))
        special = array == np.iinfo(array.dtype).min
    else:
        words = [""] * array.size
        special = np.ones(array.size, bool)
    for at in np.flatnonzero(special).tolist():
        words[at] = literal(array[at], array.dtype).text
    return words


def _float(array: np.ndarray[Any, Any]) -> str:
    single = array.itemsize == 4
    if np.isfinite(array):
        # A NumPy scalar prints the fewest digits that identify it.
        return str(array[()]) + ("f" if single else "")
    if np.isnan(array):
        # C has no constant for a NaN with a payload, so this one cannot initialize an array.
        return f"lus_f{8 * array.itemsize}_from_bits({int(array.view(f'u{array.itemsize}')):#x}u)"
    return ("-" if np.signbit(array) else "") + ("INFINITY" if single else "((double)INFINITY)")


def string(text: str) -> Name:
    """A C string literal of any text. All but plain characters are escaped, trigraphs too."""
    data = text.encode(errors="replace")
    escaped = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return Name(f'"{"".join(escaped)}"')
