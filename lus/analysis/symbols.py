"""A module's nodes and functions, and who refers to whom."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from lus.base.regions import nested_ops
from lus.ops import CompositeOp, InstanceOp, NodeOp

T = TypeVar("T", bound=Hashable)


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def symbols_of(module: ModuleOp) -> dict[str, Operation]:
    return {name: op for op in module.ops if (name := symbol_name(op)) is not None}


def nodes_of(module: ModuleOp) -> dict[str, NodeOp]:
    return {op.sym_name.data: op for op in module.ops if isinstance(op, NodeOp)}


def is_function(op: Operation | None) -> bool:
    return op is not None and op.name == "func.func"


def is_declaration(op: Operation) -> bool:
    return not op.regions or op.regions[0].first_block is None


def function_type(op: Operation) -> FunctionType:
    type = op.properties["function_type"]
    assert isinstance(type, FunctionType)
    return type


def reference_key(op: Operation) -> str | None:
    """The property in which this kind of op names a node or a function."""
    if isinstance(op, CompositeOp):
        return "decomposition"
    return "callee" if isinstance(op, InstanceOp) or op.name == "func.call" else None


def callee_of(op: Operation) -> str | None:
    key = reference_key(op)
    reference = op.properties.get(key) if key else None
    return reference.string_value() if isinstance(reference, SymbolRefAttr) else None


def callees_in(definition: Operation) -> Iterator[str]:
    return (name for op in nested_ops(definition) if (name := callee_of(op)) is not None)


def instances_in(node: NodeOp) -> list[InstanceOp]:
    # This runs often, and `isinstance` is slow on xDSL's abstract classes.
    return [] if node.is_external else [op for op in node.block.ops if type(op) is InstanceOp]


def postorder(roots: Iterable[T], successors: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """All that `roots` reach, each after its successors unless they form a loop."""
    seen: set[T] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(successors(root)))]
        while stack:
            for successor in stack[-1][1]:
                if successor not in seen:
                    seen.add(successor)
                    stack.append((successor, iter(successors(successor))))
                    break
            else:
                yield stack.pop()[0]


def reachable(module: ModuleOp, root: str) -> list[Operation]:
    """`root` and what it uses, callees first."""
    symbols = symbols_of(module)
    names = postorder([root], lambda name: callees_in(symbols[name]))
    return [symbols[name] for name in names]


def callees_first(module: ModuleOp) -> list[NodeOp]:
    nodes = nodes_of(module)

    def callees(node: NodeOp) -> Iterator[NodeOp]:
        return (nodes[name] for op in instances_in(node) if (name := callee_of(op)) in nodes)

    return list(postorder(nodes.values(), callees))
