"""Tells a window's later versions from copies of its rows, which need none of its storage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from lus.base import tags
from lusc.codegen.functions import Functions, body_of, results_of
from lusc.codegen.translate.items import Layout


def window_versions(
    functions: Functions, steps: Iterable[Operation], state: Sequence[Layout]
) -> set[SSAValue]:
    """The values that may become a stored window of the `steps`, or be pushed to."""
    if not any(layout.stored for layout in state):
        return set()
    pending: list[SSAValue] = []
    for step in steps:
        results = results_of(step.regions[0].block)
        pending += [value for value, layout in zip(results, state, strict=False) if layout.stored]
    sources: defaultdict[SSAValue, list[SSAValue]] = defaultdict(list)
    for op in (op for function in functions.callees_first for op in function.walk()):
        if op.name == "func.call" and tags.WINDOW in functions.callee(op).attributes:
            pending.append(op.operands[0])
        else:
            for value, source in _handed_on(op, functions):
                sources[value].append(source)
    found: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += sources[value]
    return found


def _handed_on(op: Operation, functions: Functions) -> Iterator[tuple[SSAValue, SSAValue]]:
    """Each value that a choice or a call defines, with one that it may be."""
    if op.name in ("scf.if", "scf.index_switch") and op.results:
        for region in op.regions:
            yield from zip(op.results, results_of(region.block), strict=True)
    elif op.name == "func.call" and (body := body_of(functions.callee(op))):
        yield from zip(body.args, op.operands, strict=True)
        yield from zip(op.results, results_of(body), strict=True)
