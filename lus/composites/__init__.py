"""The built-in composites.

Each module here whose name does not start with `_` defines the composite of that name, as its
`COMPOSITE`. Nothing else needs to know of it.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from lus.composites._base import Composite
from lus.composites._use import Use, to_attributes

__all__ = ["Composite", "Use", "builtin", "names", "to_attributes"]


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(m.name for m in iter_modules(__path__) if not m.name.startswith("_")))


def builtin(name: str) -> Composite | None:
    return import_module(f"{__name__}.{name}").COMPOSITE if name in names() else None
