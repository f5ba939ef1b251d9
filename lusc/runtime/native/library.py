"""A compiled node, loaded into this process."""

import ctypes
import re
import weakref
from collections.abc import Collection, Mapping
from pathlib import Path

from lus.arrays import Array
from lus.base.spelled import notation_of_file
from lus.diagnostics import Code, Error, Span, error
from lusc.codegen.externals import is_in_c_library
from lusc.codegen.generated import External, Generated
from lusc.runtime.native.bridge import is_python


class NativeLibrary:
    """Compiled code, loaded from a private copy so that no change to its file can reach it."""

    def __init__(
        self,
        path: Path,
        generated: Generated,
        in_python: Collection[str],
        places: Mapping[str, Span | None],
    ) -> None:
        self.generated = generated
        self.state_at_reset: Array | None = None
        """Kept by its first instance, so that a restore need not call externals' resets."""
        self.calls_python = any(is_python(each, in_python) for each in generated.externals)
        self.code = _load(path, generated, places)
        weakref.finalize(self, _unload, self.code._handle).atexit = False
        addresses = (ctypes.c_void_p * len(generated.externals)).in_dll(self.code, "lus_addresses")
        for external, address in zip(generated.externals, addresses, strict=True):
            # An unbound @time or @read would otherwise call the C library's.
            if address == _in_process(external.symbol) and not is_in_c_library(external):
                raise _unbound(external, places)


def _unbound(external: External, places: Mapping[str, Span | None]) -> Error:
    help = f"define `{external.symbol}` in a C file and pass that to --link"
    if external.kind == "kernel":
        message = f'the kernel for "{external.name}" is bound to nothing'
        return error(Code.UNDEFINED, message, help=help)
    name = external.name if external.kind == "function" else external.name.rpartition("_")[0]
    help += ", or bind it with externals= in Python"
    span = places.get(name)
    shown = notation_of_file(span.file if span else "").symbol_prefix + name
    return error(Code.UNDEFINED, f"the external {shown} is bound to nothing", span, help)


def _load(path: Path, generated: Generated, places: Mapping[str, Span | None]) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as failure:
        reason = str(failure).removeprefix(f"{path}: ")
    for external in generated.externals:
        if re.search(rf"symbol\W+{re.escape(external.symbol)}\b", reason):
            raise _unbound(external, places)
    raise error(Code.INPUT, f"the compiled program cannot be loaded: {reason}")


def _in_process(symbol: str) -> int | None:
    try:
        return ctypes.cast(ctypes.CDLL(None)[symbol], ctypes.c_void_p).value
    except AttributeError:
        return None


def _unload(handle: int) -> None:
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(handle))
