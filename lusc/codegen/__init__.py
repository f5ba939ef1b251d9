"""Step functions to C.

`translate` inlines and folds them into the few ops of `ir`, `passes` fuses those, `storage` gives
each value a place, and `emit` writes the tree of `c`, with the help of `kernels`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lusc.codegen.driver import generate
    from lusc.codegen.generated import Generated
    from lusc.codegen.options import Options

__all__ = ["Generated", "Options", "generate"]

_HOMES = {"generate": "driver", "Generated": "generated", "Options": "options"}


def __getattr__(name: str) -> Any:
    """Loads on demand, so that `targets` can be read without NumPy or xDSL."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
