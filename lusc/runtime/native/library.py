"""A compiled node, loaded into this process."""

import ctypes
import re
import weakref
from collections.abc import Collection, Mapping
from pathlib import Path

from lus.diagnostics import Code, Error, Span, error
from lusc.codegen.generated import External, Generated
from lusc.runtime.native.bridge import is_python

_MATH_BY_ARITY = {
    1: """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor
        lgamma log log10 log1p log2 nearbyint rint round sin sinh sqrt tan tanh tgamma trunc""",
    2: "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    3: "fma",
}


class Library:
    """A private copy of the code, so that no change to its file can reach it."""

    def __init__(
        self,
        path: Path,
        generated: Generated,
        in_python: Collection[str],
        identity: str,
        places: Mapping[str, Span | None],
    ) -> None:
        self.generated = generated
        self.identity = identity
        """Libraries of one identity can restore each other's snapshots."""
        self.calls_python = any(is_python(each, in_python) for each in generated.externals)
        self.code = _load(path, generated, places)
        weakref.finalize(self, _unload, self.code._handle).atexit = False
        addresses = (ctypes.c_void_p * len(generated.externals)).in_dll(self.code, "lus_addresses")
        for external, address in zip(generated.externals, addresses, strict=True):
            # An unbound @time or @read would otherwise call the C library's.
            if address == _in_process(external.symbol) and not is_math(external):
                raise unbound(external, places)


def is_math(external: External) -> bool:
    """Whether this is a function of `<math.h>`, with the type that it has there."""
    suffix = {"float": "f", "double": ""}.get(external.c_result)
    names = _MATH_BY_ARITY.get(len(external.parameters), "").split()
    return (
        suffix is not None
        and all(parameter.c_type == external.c_result for parameter in external.parameters)
        and any(external.symbol == name + suffix for name in names)
    )


def unbound(external: External, places: Mapping[str, Span | None]) -> Error:
    help = f"define `{external.symbol}` in a C file and pass that to --link"
    if external.kind == "kernel":
        message = f'the kernel for "{external.name}" is bound to nothing'
        return error(Code.UNDEFINED, message, help=help)
    name = external.name if external.kind == "function" else external.name.rpartition("_")[0]
    help += ", or bind it with externals= in Python"
    return error(
        Code.UNDEFINED, f"the external @{name} is bound to nothing", places.get(name), help
    )


def _load(path: Path, generated: Generated, places: Mapping[str, Span | None]) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as failure:
        reason = str(failure).removeprefix(f"{path}: ")
    for external in generated.externals:
        if re.search(rf"symbol\W+{re.escape(external.symbol)}\b", reason):
            raise unbound(external, places)
    raise error(Code.INPUT, f"the compiled program cannot be loaded: {reason}")


def _in_process(symbol: str) -> int | None:
    try:
        return ctypes.cast(ctypes.CDLL(None)[symbol], ctypes.c_void_p).value
    except AttributeError:
        return None


def _unload(handle: int) -> None:
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(handle))
