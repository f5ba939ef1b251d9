"""Gives an imported node its clocks: those of the model's branches, and those that `--on` asks."""

from collections.abc import Mapping

from lus.analysis.statics import Purity
from lus.base.cases import Case
from lus.diagnostics import Code, error
from lus.ops import NodeOp
from lusc.importers import tidy
from lusc.importers.labels import find_port
from lusc.importers.origin import origin_of
from lusc.models.node import Imported
from lusc.support.collector import collector_paused
from lusc.transforms.branches import branches_to_clocks

_BRANCHES = ("scf.if", "scf.index_switch")


def carriers_in(on: Mapping[str, str] | None) -> Mapping[str, str]:
    """Checks the form of the option `on`."""
    on = {} if on is None else on
    if not isinstance(on, Mapping) or not all(isinstance(x, str) for x in (*on, *on.values())):
        raise TypeError("on maps the names of ports to the names of their carriers")
    return on


@collector_paused()
def clocked(imported: Imported, on: Mapping[str, str]) -> Imported:
    """Rewrites a polished node in place. `on` gives ports a carrier, or `not` and a carrier."""
    node = imported.node
    if on or any(op.name in _BRANCHES for op in node.block.ops):
        branches_to_clocks(node, Purity(imported.module), _by_label(node, on))
        tidy.remove_dead_ops(node.block)
        tidy.name_values(node.block, node.header.input_labels)
        node.name_inputs()
    return imported


def _by_label(node: NodeOp, on: Mapping[str, str]) -> dict[str, Case[str]]:
    origin = origin_of(node)
    assert origin is not None
    header = node.header
    names = [*origin.inputs, *origin.outputs]
    labels = dict(zip(names, [*header.input_labels, *header.output_labels], strict=True))
    taken = {name: "state" for pair in origin.states for name in (pair.input, pair.output)}
    taken |= dict.fromkeys(origin.fixed, "fixed")

    def label_of(wanted: str) -> str:
        if wanted in taken and wanted not in labels:
            raise error(Code.INPUT, f"`{wanted}` is {taken[wanted]}, so it is no port with a clock")
        return labels[find_port(wanted, names, "port")]

    cases: dict[str, Case[str]] = {}
    for port, carrier in on.items():
        is_negated = carrier.startswith("not ") and carrier not in labels
        carrier = carrier.removeprefix("not ").strip() if is_negated else carrier
        if "=" in carrier and carrier not in labels:
            message = f"a carrier is a port of one boolean, but `{carrier}` is a comparison"
            raise error(Code.INPUT, message, help="give the model a boolean port for it")
        case = Case(label_of(carrier), not is_negated)
        if cases.setdefault(label_of(port), case) != case:
            raise error(Code.INPUT, f"the port `{port}` is given two carriers")
    return cases
