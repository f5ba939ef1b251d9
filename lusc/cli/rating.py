"""What a program says about the rates of its ports, for the files that `run` and `verify` open."""

from fractions import Fraction

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from clocks.clock import Clock
from clocks.recorded import NodeClocks
from lus.analysis.symbols import instances_in, nodes_of, reachable
from lus.base.locations import span_of
from lus.base.spelled import spelled_symbol
from lus.ops import NodeOp
from lusc.support.ports import Interface
from lusc.traces.pace import WordShare
from lusc.traces.timing import StatedRate
from lusc.views.rates import Rates


def stated_rates(module: ModuleOp, top: str) -> list[StatedRate]:
    """Each base rate that `top` states, or that follows from an instance on a periodic clock."""
    nodes = [op for op in reachable(module, top) if isinstance(op, NodeOp)]
    rates = Rates(module)
    found: dict[str, dict[Fraction, NodeOp]] = {}
    for node in nodes:
        own = found[node.sym_name.data] = {node.rate: node} if node.rate else {}
        rated = [op for op in instances_in(node) if found[op.callee_name]]
        if not rated:
            continue
        clocks = NodeClocks(node)
        for instance in rated:
            words = _share_of(clocks.of_op(instance), rates)
            if words.is_whole:
                for rate, stater in found[instance.callee_name].items():
                    own.setdefault(rate / words.share, stater)
    return [
        StatedRate(spelled_symbol(node.sym_name.data, node), rate, span_of(node))
        for rate, node in found[top].items()
    ]


def word_shares(module: ModuleOp, top: str) -> dict[str, WordShare]:
    """Gives each port of `top`, by label, the share of cycles that words leave it."""
    node = nodes_of(module)[top]
    clocks = NodeClocks(node)
    rates = Rates(module)
    labels = (label.data for label in (*node.input_labels, *node.output_labels))
    return {
        label: _share_of(clocks.of_value(value), rates)
        for label, value in zip(labels, (*node.inputs, *node.outputs), strict=True)
    }


def carrier_labels(module: ModuleOp, interface: Interface) -> set[str]:
    """The inputs that decide a clock: of a port, or of an op of the node itself."""
    node = nodes_of(module)[interface.name]
    clocks = NodeClocks(node)
    deciders: set[SSAValue] = set()
    for value in (*node.inputs, *(result for op in node.block.ops for result in op.results)):
        if (clock := clocks.of_value(value)) and clock.case:
            deciders.add(clock.case.carrier)
    own = zip(interface.inputs, node.inputs, strict=True)
    of_ports = (interface.ports[case.carrier] for port in interface.ports for case in port.clock)
    return {port.label for port, x in own if x in deciders} | {port.label for port in of_ports}


def _share_of(clock: Clock | None, rates: Rates) -> WordShare:
    """Multiplies the shares of the words that lead to a clock.

    A word that ends in zeros is a gate, which closes for good.
    """
    share = Fraction(1)
    is_whole = clock is not None
    while clock is not None:
        part, outer = rates.of(clock)
        share *= part or 1
        is_whole = is_whole and part > 0 and outer.parent is None
        clock = outer.parent
    return WordShare(share, is_whole)
