"""The pass that gives each value of a node its buffer, and the text that shows those."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lusc.codegen.ir.node import NodeCode
from lusc.codegen.ir.ops import Routine
from lusc.codegen.ir.printer import RoutinePrinter
from lusc.codegen.storage.allocation import Allocation


@dataclass(frozen=True)
class AllocatedCode:
    """A node's code, and the buffers of each of its routines."""

    code: NodeCode
    allocations: Mapping[Routine, Allocation]


class Allocate:
    """Decides which values share a buffer, and when each buffer is in use.

    Offsets wait for emission, which may still move a variable to memory.
    """

    name = "allocate"

    def run(self, code: NodeCode) -> AllocatedCode:
        target = code.options.target
        allocations = {routine: Allocation(routine, target) for routine in code.routines.values()}
        return AllocatedCode(code, allocations)

    def show(self, allocated: AllocatedCode) -> str:
        """Prints each routine, and after it a line for each of its buffers."""
        texts: list[str] = []
        for role, routine in allocated.code.routines.items():
            name = f"{allocated.code.name}.{role}"
            printer = RoutinePrinter()
            text = printer.routine(name, routine)
            lines = _buffers(routine, allocated.allocations[routine], printer)
            buffers = "".join(f"  {line}\n" for line in lines)
            texts.append(f"{text}buffers {name} {{\n{buffers}}}\n")
        return "\n".join(texts)


def _buffers(routine: Routine, allocation: Allocation, printer: RoutinePrinter) -> Iterator[str]:
    """Says where each group of values lies. Scalars that are only C variables are left out."""
    state = set(routine.state)
    for group in dict.fromkeys(allocation.groups.values()):
        first = group.members[0]
        members = printer.names(group.members)
        if group.pinned:
            yield f"{'state' if group.pinned in state else 'output'}: {members}"
        elif lodging := allocation.joins.lodgings.get(group):
            host = printer.name(lodging.host.members[0])
            yield f"inside {host} from element {lodging.offset}: {members}"
        elif first.size > 1:
            buffer = allocation.new_buffer(group)
            yield f"scratch of {buffer.bytes} bytes, live {buffer.first}..{buffer.last}: {members}"
