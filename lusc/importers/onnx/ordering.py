"""Which nodes of a graph count, and in which order."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from onnx import NodeProto

from lusc.arrays.refusals import Malformed
from lusc.importers.onnx.protos import names_read


def needed(nodes: Sequence[NodeProto], outputs: Sequence[str]) -> tuple[list[NodeProto], set[str]]:
    """Returns the nodes that the outputs need, each after its inputs, and the names they read."""
    makers = {name: n for n, node in enumerate(nodes) for name in node.output if name}
    used = set(outputs)
    sources: dict[int, list[int]] = {}
    pending = [makers[name] for name in outputs if name in makers]
    while pending:
        if (reader := pending.pop()) not in sources:
            read = set(names_read(nodes[reader]))
            sources[reader] = [makers[name] for name in read if name in makers]
            pending += sources[reader]
            used |= read
    return [nodes[n] for n in _lowest_first(sources)], used - {""}


def _lowest_first(sources: dict[int, list[int]]) -> Iterator[int]:
    """Keeps the file's own order, if that is a possible one."""
    sorter = TopologicalSorter(sources)
    ready: list[int] = []
    try:
        sorter.prepare()
    except CycleError:
        raise Malformed("its nodes form a cycle") from None
    while sorter.is_active():
        for node in sorter.get_ready():
            heappush(ready, node)
        yield (node := heappop(ready))
        sorter.done(node)
