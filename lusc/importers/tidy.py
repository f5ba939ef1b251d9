"""Makes a front end's output fit to read: no dead ops, and distinct names."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation

from lus.base import tags
from lus.base.names import UniqueNames, given_name, set_name
from lusc.importers.labels import label_for


def remove_dead_ops(block: Block) -> None:
    """Erases the ops with unused results. A model has no effects, and uses follow definitions."""
    for op in reversed(list(block.ops)):
        is_read_by_name = tags.STATE_NAME in op.attributes
        if op.results and not is_read_by_name and all(x.first_use is None for x in op.results):
            block.erase_op(op)
        else:
            for region in op.regions:
                for inner in region.blocks:
                    remove_dead_ops(inner)


def name_values(block: Block, reserved: Iterable[str]) -> None:
    """Turns the names that values have from the model into distinct labels."""
    unique = UniqueNames(*reserved)
    for op in block.walk():
        for result in op.results:
            if name := given_name(result):
                label = label_for(name)
                set_name(result, unique.take(f"v{label}" if label.isdigit() else label))


def prefix_functions(functions: Sequence[Operation], node: Operation, prefix: str) -> None:
    """Renames a model's functions, so that several models can be included in one program."""
    renamed: dict[str, str] = {}
    for function in functions:
        name = function.properties["sym_name"]
        assert isinstance(name, StringAttr)
        renamed[name.data] = f"{prefix}.{name.data}"
        function.properties["sym_name"] = StringAttr(renamed[name.data])
    for op in (inner for outer in (*functions, node) for inner in outer.walk()):
        for key in ("callee", "decomposition"):
            symbol = op.properties.get(key)
            if isinstance(symbol, SymbolRefAttr) and symbol.root_reference.data in renamed:
                op.properties[key] = SymbolRefAttr(renamed[symbol.root_reference.data])
