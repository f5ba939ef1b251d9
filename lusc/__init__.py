"""The lus compiler's Python API.

    program = lusc.load("counter.mlir")
    counter = program.instantiate()
    counter.step({"x": 1})

Each name is imported on first use, so that `import lusc` and `lusc --help` are instant.

Source or a trained model enters, and C or a running instance leaves. To read the compiler, start
with `pipeline.py`; to read this API, with `program.py`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lus.diagnostics import Diagnostic, Error
    from lusc.models.formats import import_model
    from lusc.models.from_jax import from_jax
    from lusc.models.node import Imported
    from lusc.program import Program, load, loads
    from lusc.runtime.instance import Instance
    from lusc.runtime.machine import Fault, Stream

__all__ = [
    "Diagnostic",
    "Error",
    "Fault",
    "Imported",
    "Instance",
    "Program",
    "Stream",
    "from_jax",
    "import_model",
    "load",
    "loads",
]

_HOMES = {
    "Diagnostic": "lus.diagnostics",
    "Error": "lus.diagnostics",
    "Fault": "lusc.runtime.machine",
    "Imported": "lusc.models.node",
    "Instance": "lusc.runtime.instance",
    "Program": "lusc.program",
    "Stream": "lusc.runtime.machine",
    "from_jax": "lusc.models.from_jax",
    "import_model": "lusc.models.formats",
    "load": "lusc.program",
    "loads": "lusc.program",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("xdsl-lus")
    if name not in _HOMES:
        raise AttributeError(f"module 'lusc' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
