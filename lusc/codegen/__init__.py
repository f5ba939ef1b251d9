"""The code generator: step functions enter, and C leaves. `lusc/pipeline.py` lists its passes.

`translate` inlines and folds them into the few ops of `ir`, where to start reading. `passes`
rewrite those and choose among `kernels`, `storage` gives each value a place, and `emit` builds the
tree of `c`, with the primitives as `writing` spells them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lusc.codegen.generated import Generated
    from lusc.codegen.options import Options

__all__ = ["Generated", "Options"]

_HOMES = {"Generated": "generated", "Options": "options"}


def __getattr__(name: str) -> Any:
    """Loads on demand, so that `targets` can be read without NumPy or xDSL."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
