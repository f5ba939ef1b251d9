"""Users' numbers become a port's. A float is rounded; any other change of value is refused."""

from collections.abc import Callable
from numbers import Integral, Number
from typing import Any

import ml_dtypes
import numpy as np

from lus.arrays import Array
from lus.base.spelled import spelled_type
from lus.base.suggest import did_you_mean
from lus.base.types import element_of
from lusc.support.ports import Port

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
_NAMES_SHOWN = 12


class Misfit(Exception):
    """A value that a port cannot take. `tick` is its place along the first axis, if known."""

    def __init__(self, reason: str, tick: int | None = None, help: str | None = None) -> None:
        super().__init__(reason)
        self.tick = tick
        self.help = help


def kind_of(dtype: np.dtype[Any]) -> str:
    """Gives NumPy's letter for a dtype (`b`, `i`, `f`, …), where bf16 is `f` and unsigned `i`."""
    return "f" if dtype == BFLOAT16 else dtype.kind.replace("u", "i")


def widened(values: Array) -> Array:
    """The same numbers in a dtype that all of NumPy and its file formats know."""
    return values.astype(np.float32) if values.dtype == BFLOAT16 else values


def integer_range(dtype: np.dtype[Any]) -> range:
    if dtype.kind == "b":
        return range(2)
    return range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def allowed_integers(port: Port) -> range:
    """What a port of integers or flags takes."""
    return range(len(port.enum)) if port.enum else integer_range(port.dtype)


def enum_names(values: Array, port: Port) -> list[str | int]:
    """Lists an enumeration's values by name, flat. One that has no name stays a number."""
    names = dict(enumerate(port.enum))
    numbers: list[int] = values.ravel().tolist()
    return [names.get(number, number) for number in numbers]


def overflow_bound(dtype: np.dtype[Any]) -> float:
    """The least magnitude that rounds to infinity."""
    info = ml_dtypes.finfo(dtype)
    return float(info.max) + 2.0 ** (info.maxexp - info.nmant - 2)


def does_not_fit(number: object, port: Port, tick: int | None = None) -> Misfit:
    if port.enum:
        help = did_you_mean(str(number).strip("`'\""), port.enum)
        listed = ", ".join(port.enum[:_NAMES_SHOWN]) + ", …" * (len(port.enum) > _NAMES_SHOWN)
        return Misfit(f"{number} is none of {listed}", tick, help)
    dtype = port.dtype
    element = spelled_type(element_of(port.shown_type), port.notation)
    if dtype.kind == "b":
        holds = "true or false, or 1 or 0"
    elif kind_of(dtype) == "i":
        holds = f"whole numbers from {np.iinfo(dtype).min} to {np.iinfo(dtype).max}"
    else:
        real = "" if dtype.kind == "c" else "real "
        holds = f"{real}numbers up to {float(ml_dtypes.finfo(dtype).max):.7g} in size"
    return Misfit(f"{number} does not fit {element}", tick, f"{element} holds {holds}")


def fit(value: object, port: Port) -> Array:
    """Converts an array of any shape to a port's dtype. One that already has it is not copied."""
    array = _as_numbers(value, port)
    dtype = port.dtype
    if array.dtype == dtype and not port.enum:
        return array
    array = widened(array)
    with np.errstate(all="ignore"):
        fitted = (array if dtype.kind == "c" else np.real(array)).astype(dtype)
        changed = _changed(array, fitted)
    if port.enum:
        changed = changed | (fitted < 0) | (fitted > len(port.enum) - 1)
    if changed.any():
        place = np.unravel_index(np.argmax(changed), changed.shape)
        raise does_not_fit(array[place], port, int(place[0]) if place else None)
    return fitted


def exact_array(value: object) -> Array:
    """As `np.asarray`, which would round `[2**63 + 1, 1]` to floats although uint64 holds it."""
    array = np.asarray(value)
    may_be_rounded = isinstance(value, list | tuple) and array.dtype == np.float64
    if may_be_rounded and (array >= 2**53).any():
        items = np.array(value, object)
        if all(isinstance(item, Integral) and int(item) >= 0 for item in items.flat):
            return items.astype(np.uint64)
    return array


def _as_numbers(value: object, port: Port) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Misfit("the array has masked elements, which have no value")
    try:
        array = exact_array(value)
        if array.dtype.kind == "O":
            array = exact_array(array.tolist())
    except (ValueError, TypeError):
        raise Misfit("it is no array of numbers, or its rows differ in length") from None
    if port.enum and array.dtype.kind == "U":
        return _from_names(np.array(value, object), port)
    if array.dtype.kind == "O" and all(isinstance(item, Number) for item in array.flat):
        return _from_big_numbers(array, port)
    if kind_of(array.dtype) not in "bifc":
        odd = next((item for item in array.flat if not isinstance(item, Number)), array.dtype)
        raise Misfit(f"expected numbers, not {type(odd).__name__.rstrip('_')}")
    return array


def _from_names(items: Array, port: Port) -> Array:
    """The numbers of an enumeration's names, among which there may be numbers already."""
    numbers = {name: number for number, name in enumerate(port.enum)}
    for place, item in np.ndenumerate(items):
        if isinstance(item, str) and item not in numbers:
            raise does_not_fit(repr(str(item)), port, place[0] if place else None)
    found = [numbers.get(item, item) for item in items.flat]
    return _as_numbers(found, port).reshape(items.shape)


def _from_big_numbers(array: Array, port: Port) -> Array:
    """Integers past 64 bits, fractions and decimals, which only a float can hold."""
    try:
        if kind_of(port.dtype) not in "bi":
            return array.astype(np.complex128)
    except (OverflowError, ValueError):
        pass
    raise does_not_fit(f"a Python {type(max(array.flat, key=abs)).__name__} like this", port)


def _changed(given: Array, fitted: Array) -> Array:
    if kind_of(fitted.dtype) in "fc":
        fitted = widened(fitted)
        changed = np.isinf(np.real(fitted)) & ~np.isinf(np.real(given))
        if fitted.dtype.kind == "c":
            return changed | (np.isinf(np.imag(fitted)) & ~np.isinf(np.imag(given)))
    else:
        allowed = integer_range(fitted.dtype)
        real = np.real(given)
        if real.dtype.kind == "b":
            return np.zeros(given.shape, bool)
        if real.dtype.kind == "f":
            real = real.astype(np.promote_types(real.dtype, np.float64))
        changed = (real < allowed.start) | (real >= allowed.stop) | (real != fitted)
    return changed | (np.imag(given) != 0) if given.dtype.kind == "c" else changed


def fit_one(value: object, port: Port) -> Array:
    """Converts the value of one tick to a port's dtype and shape."""
    array = fit(value, port)
    if array.shape != port.shape:
        raise Misfit(f"expected the shape {port.shape} of {port.type_text}, not {array.shape}")
    return array


def quick_fit(port: Port) -> Callable[[Any], Any]:
    """`fit_one`, with a short cut for what is passed most: it runs once a port in every step."""
    dtype = port.dtype
    shape = port.shape
    scalar = port.dtype.type

    def fit_tensor(value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype == dtype and value.shape == shape:
            return value
        return fit_one(value, port)

    def fit_flag(value: Any) -> Any:
        if value is True or value is np.True_:
            return np.True_
        return np.False_ if value is False or value is np.False_ else fit_one(value, port)

    if port.enum:
        known = {key: scalar(n) for n, name in enumerate(port.enum) for key in (n, name)}
        is_plain = (int, str) if not shape else ()
        return lambda x: known[x] if type(x) in is_plain and x in known else fit_one(x, port)
    if shape or dtype.kind in "bc":
        return fit_flag if not shape and dtype.kind == "b" else fit_tensor
    if kind_of(dtype) == "i":
        plain = (int, np.int64)
        allowed = integer_range(dtype)
        low = allowed.start - 1
        high = allowed.stop
    else:
        plain = (float, np.float64)
        high = overflow_bound(dtype)
        low = -high

    def fit_number(value: Any) -> Any:
        if type(value) is scalar:
            return value
        if type(value) in plain and low < value < high:
            return scalar(value)
        return fit_one(value, port)

    return fit_number
