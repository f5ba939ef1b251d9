"""The type, clock and rate of each stream of one file, as the check left them."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from clocks.clock import Clock
from clocks.recorded import NodeClocks, equations, is_clocked
from clocks.signatures import Signature
from lus.analysis.symbols import nodes_of
from lus.base.locations import Part, origin_of
from lus.base.names import given_name
from lus.diagnostics import Error
from lus.ops import NodeOp
from lus.ops.rate import rate_in
from lus.text.loader import Loaded
from lusc.editor.names import DeclaredName, FileNames
from lusc.lustre.core.body import Elaboration, NodeBody
from lusc.views.rates import Rates


@dataclass(frozen=True)
class StreamFacts:
    clock: str
    """With its rate, as `lusc clocks` writes it."""
    hertz: Fraction | None = None
    type: str | None = None
    """In Lustre, with its sizes and its name for a type filled in."""
    is_definition: bool = True
    """Whether this is where `lusc clocks` shows it."""

    @property
    def is_subclock(self) -> bool:
        return self.clock not in ("base", "static")


Streams = dict[range, list[StreamFacts]]
"""By where the name stands. The copies of a node for several sizes may differ."""


def _facts(rates: Rates, clock: Clock | None, node: object) -> tuple[str, Fraction | None]:
    base = rate_in(node.attributes) if isinstance(node, NodeOp) else None
    if base is None or clock is None:
        return rates.describe(clock), None
    share, reference = rates.of(clock)
    return rates.describe(clock), None if reference.parent else base * share


def lustre_streams(file: str, loaded: Loaded, program: Elaboration) -> Streams:
    """Each variable has its declared clock, so one whose equation has an error is here too."""
    rates = Rates(loaded.module, loaded.damage)
    streams: Streams = defaultdict(list)
    for bodies, is_trial in ((program.bodies, False), (program.tried, True)):
        known = set(streams)
        for source, body in bodies:
            if source.name == file:
                for extent, facts in _variables(body, rates, is_trial).items():
                    if extent not in known and facts not in streams[extent]:
                        streams[extent].append(facts)
    return dict(streams)


def _variables(body: NodeBody, rates: Rates, is_trial: bool) -> dict[range, StreamFacts]:
    """In a trial the sizes are made up, so its types and rates are left out."""
    values = {p.variable.value: p.op.result if p.is_copy else p.op.value for p in body.pins}
    node = body.emitter.block.parent_op()
    found: dict[range, StreamFacts] = {}
    # A branch's copy comes after the variable, and takes its place at the branch's equation.
    for variable in body.variables:
        if variable.type is None:
            continue
        clock = Clock()
        for case in variable.clock:
            clock = clock.on(case.over(values.get(case.carrier, case.carrier)))
        text, hertz = (str(clock), None) if is_trial else _facts(rates, clock, node)
        type = None if is_trial else str(variable.type)
        if variable.declaration is not None:
            found[variable.name.extent] = StreamFacts(text, hertz, type, is_definition=False)
        found[variable.defined_at or variable.name.extent] = StreamFacts(text, hertz, type)
    return found


def ir_streams(names: FileNames, loaded: Loaded, signatures: dict[str, Signature]) -> Streams:
    rates = Rates(loaded.module, loaded.damage)
    nodes = nodes_of(loaded.module)
    streams: Streams = {}
    for declared in names.outline:
        node = nodes.get(declared.name)
        origin = node and origin_of(node.location)
        if not node or not origin or origin.source.name != names.source.name:
            continue
        if origin.start not in declared.whole or node in loaded.damage.ops:
            continue
        has_errors = node in loaded.damage.bodies
        ports = {n: at for (part, n), at in origin.parts.items() if part is Part.PORT}
        if signature := signatures.get(declared.name):
            for position, clock in enumerate(signature.inputs + signature.outputs):
                if position in ports:
                    facts = StreamFacts(signature.text(clock), is_definition=node.is_external)
                    streams[ports[position]] = [facts]
        if not node.is_external and is_clocked(node):
            with suppress(Error):  # Records that were written by hand may be malformed.
                streams |= _values(declared, node, rates, has_errors)
                streams |= {} if has_errors else _outputs(ports, node, rates)
    return streams


def _values(declared: DeclaredName, node: NodeOp, rates: Rates, has_errors: bool) -> Streams:
    clocks = NodeClocks(node)
    extents = {member.name: member.extent for member in declared.members}
    streams: Streams = {}
    for value in (*node.inputs, *(result for op in equations(node) for result in op.results)):
        extent = extents.get(f"%{(given_name(value) or '').partition('#')[0]}")
        clock = clocks.of_value(value)
        # What an error has left unknown counts as static, and so does all that is made of it.
        if extent is not None and (clock is not None or not has_errors):
            streams.setdefault(extent, []).append(StreamFacts(*_facts(rates, clock, node)))
    return streams


def _outputs(ports: Mapping[int | str, range], node: NodeOp, rates: Rates) -> Streams:
    """The labels of outputs, with the rates that a signature lacks."""
    clocks = NodeClocks(node)
    return {
        ports[position]: [StreamFacts(*_facts(rates, clock, node), is_definition=False)]
        for position, value in enumerate(node.outputs, len(node.inputs))
        if position in ports and (clock := clocks.of_value(value))
    }
