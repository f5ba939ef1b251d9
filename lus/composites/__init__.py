"""The built-in composites: operand types and attributes enter, and a type and its ops leave.

Each module here whose name does not start with `_` defines the composite of that name, as its
`COMPOSITE`. Nothing else needs to know of it. Start with `_base.py`, then `sigmoid.py`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from lus.composites._base import Composite
from lus.composites._einsum import read_einsum
from lus.composites._geometry import WindowAxis
from lus.composites._scales import Scaling, read_scaling
from lus.composites._use import Use, to_attributes
from lus.composites._zero_points import read_zero_points

__all__ = [
    "Composite",
    "Scaling",
    "Use",
    "WindowAxis",
    "builtin",
    "names",
    "read_einsum",
    "read_scaling",
    "read_zero_points",
    "to_attributes",
]


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(m.name for m in iter_modules(__path__) if not m.name.startswith("_")))


def builtin(name: str) -> Composite | None:
    """Returns the built-in composite of this name, if there is one."""
    return import_module(f"{__name__}.{name}").COMPOSITE if name in names() else None
