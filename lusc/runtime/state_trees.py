"""A state that is given as a tree, such as a JAX pytree, by the paths of its leaves."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import Field, fields, is_dataclass
from typing import Any

from lus.analysis.state import state_path


def leaves_of(tree: Any, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Reads `{"a": [x]}` as `a/0` and `x`, unless `a` is among the `names` of the state."""
    if _parts_of(tree) is None:
        raise TypeError(f"a state is a mapping of names to arrays, not {type(tree).__name__}")
    return _leaves(tree, names, "")


def _leaves(tree: Any, names: Collection[str], path: str) -> Iterator[tuple[str, Any]]:
    parts = None if path in names else _parts_of(tree)
    if parts is not None and not (path and _is_misnamed_list(tree, names, path)):
        for key, part in parts.items():
            yield from _leaves(part, names, state_path(path, str(key)))
    elif tree is not None or path in names:  # In a pytree, `None` is a part without leaves.
        yield path, _key_data(tree)


def _is_misnamed_list(tree: Any, names: Collection[str], path: str) -> bool:
    """Such a list gets one error, and not one for each of its numbers."""
    is_list = isinstance(tree, list) and bool(tree)
    return is_list and not any(name.startswith(f"{path}/") for name in names)


def _parts_of(tree: Any) -> Mapping[Any, Any] | None:
    if isinstance(tree, list | tuple):
        return dict(zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True))
    if is_dataclass(tree):
        return {each.name: getattr(tree, each.name) for each in fields(tree) if _is_data(each)}
    return tree if isinstance(tree, Mapping) else None


def _is_data(field: Field[Any]) -> bool:
    """JAX and Flax each have a mark for the fields that are no part of a pytree."""
    return not field.metadata.get("static") and field.metadata.get("pytree_node", True)


def _key_data(leaf: Any) -> Any:
    """Gives the bits of a JAX random key, which refuses to become an array by itself."""
    if not str(getattr(leaf, "dtype", "")).startswith("key<"):
        return leaf
    import jax

    return jax.random.key_data(leaf)
