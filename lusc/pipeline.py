"""The compiler's front half, from text to clocked IR to step functions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from clocks.audit import audit_module
from clocks.calculus import infer_clocks
from clocks.signatures import Signature, signature_of
from lus.analysis.default_node import DEFAULT, default_candidates
from lus.analysis.symbols import nodes_of, reachable
from lus.analysis.verify import verify_module
from lus.base.cloning import module_of
from lus.base.locations import is_included, span_of
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, Error, Span, error
from lus.ops import NodeOp, WeightsOp, lus_context
from lus.text.loader import Loaded, load_file, load_includes, load_text
from lus.weights import WeightFiles
from lusc.support.collector import collector_paused
from scheduler.causality import check_causality
from scheduler.hierarchy import check_hierarchy

if TYPE_CHECKING:
    from lusc.support.ports import Interface


@dataclass
class Checked:
    module: ModuleOp
    """Clocked IR. It is fit for use only when there is no error."""
    diagnostics: list[Diagnostic]
    """In source order."""
    sources: dict[str, str] = field(default_factory=dict)
    """Each file's text, by the name that spans give it. The top file comes first."""
    signatures: dict[str, Signature] = field(default_factory=dict)
    """Of each node whose clocks are certain, in source order."""
    included: list[Path] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not any(diagnostic.is_error for diagnostic in self.diagnostics)

    def require(self) -> ModuleOp:
        if not self.ok:
            raise Error(self.diagnostics)
        return self.module


@collector_paused()
def check_file(path: str | os.PathLike[str]) -> Checked:
    return check(load_file(path))


@collector_paused()
def check_text(
    text: str,
    name: str = "<string>",
    folder: str | os.PathLike[str] = ".",
    keep_locations: bool = False,
) -> Checked:
    """With `keep_locations`, messages point where each op's `loc(…)` says, not into `text`."""
    return check(load_text(text, name, folder, keep_locations))


@collector_paused()
def check_module(module: ModuleOp, folder: str | os.PathLike[str] = ".") -> Checked:
    """Checks a copy of a module that was built in Python."""
    return check(load_includes(module_of(module.ops), folder))


def check(loaded: Loaded, mend_clocks: bool = False) -> Checked:
    """Every stage runs despite earlier errors, and keeps clear of what those have damaged."""
    module, damage = loaded.module, loaded.damage
    found = loaded.diagnostics + verify_module(module, damage)
    found += _verify_weights(loaded)
    found += check_hierarchy(module, damage)
    clocked = infer_clocks(module, damage, mend_clocks)
    found += clocked.diagnostics + check_causality(module, clocked.clocks)
    files = {name: n for n, name in enumerate(loaded.sources)}

    def source_order(diagnostic: Diagnostic) -> tuple[int, int, int]:
        span = diagnostic.span or Span("")
        return files.get(span.file, len(files)), span.line, span.column

    signatures = {n: clocked.signatures[n] for n in nodes_of(module) if n in clocked.signatures}
    found.sort(key=source_order)
    return Checked(module, found, loaded.sources, signatures, loaded.included)


def _verify_weights(loaded: Loaded) -> list[Diagnostic]:
    files, found = WeightFiles(), dict[str, Diagnostic]()
    for node in nodes_of(loaded.module).values():
        for op in () if node.is_external else node.block.ops:
            if isinstance(op, WeightsOp) and op not in loaded.damage.ops:
                try:
                    files.verify(op)
                except Error as problem:  # One missing file is one error.
                    found.setdefault(problem.diagnostics[0].message, problem.diagnostics[0])
    return list(found.values())


def parse_text(text: str, name: str = "<string>", folder: str | os.PathLike[str] = ".") -> ModuleOp:
    """A verified module whose clocks are not checked yet."""
    loaded = load_text(text, name, folder)
    if found := loaded.diagnostics + verify_module(loaded.module, loaded.damage):
        raise Error(found)
    return loaded.module


def verify(module: ModuleOp) -> None:
    """Checks each op's structure and types."""
    if found := verify_module(module, Loaded().damage):
        raise Error(found)


def top_node(module: ModuleOp, name: str | None = None) -> NodeOp:
    """The named node; else `@main`; else the only one that no other instantiates."""
    nodes = nodes_of(module)
    if name is not None:
        name = name.removeprefix("@")
        if name not in nodes:
            help = did_you_mean(name, nodes, "@{}") or _listing(list(nodes.values()))
            raise error(Code.UNDEFINED, f"there is no node @{name}", _file_of(module), help)
        return nodes[name]
    roots = default_candidates(module)
    if len(roots) != 1:
        message = "it is unclear which node is meant" if roots else "there is no node with a body"
        help = f"name one with --node, or call it @main: {_listing(roots)}" if roots else None
        raise error(Code.UNDEFINED, message, _file_of(module), help)
    return roots[0]


def _listing(nodes: Sequence[NodeOp]) -> str:
    names = ", ".join(f"@{node.sym_name.data}" for node in nodes[:12])
    return f"the nodes are {names}{', …' * (len(nodes) > 12)}" if nodes else "the file has no node"


def _file_of(module: ModuleOp) -> Span | None:
    spans = (span_of(op) for op in module.ops if not is_included(op))
    return next((Span(span.file) for span in spans if span), None)


def interface_of(node: NodeOp) -> "Interface":
    from lusc.support.ports import Interface  # It brings NumPy, which checking does without.

    signature, ports = signature_of(node), node.function_type
    labels = (signature.input_labels, signature.output_labels, [e.label for e in signature.escapes])
    types = [*ports.inputs, *ports.outputs, *(escape.value.type for escape in signature.escapes)]
    return Interface.of(
        node.sym_name.data, labels, types, signature.port_clocks, node.header.attributes, node.rate
    )


def extract(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """A copy of the module, or of just what one node reaches, in the same order."""
    if node is None:
        return module_of(module.ops)
    used = set(reachable(module, node))
    # Ops of other dialects may refer to globals in ways that we cannot see.
    part = module_of(op for op in module.ops if op in used or op.name not in _DEFINITIONS)
    for op in part.ops:  # Its one top node needs no mark.
        op.attributes.pop(DEFAULT, None)
    return part


_DEFINITIONS = ("lus.node", "func.func")


@collector_paused()
def lower(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """Step functions for a checked module, which is left as it is."""
    from scheduler.passes import Lower

    lowered = extract(module, node)
    Lower().apply(lus_context(), lowered)
    return lowered


def embed_weights(module: ModuleOp, node: str | None = None) -> ModuleOp:
    """A copy of a checked module that needs no other file."""
    from scheduler.passes import EmbedWeights

    whole = extract(module, node)
    EmbedWeights().apply(lus_context(), whole)
    return whole


def require_runnable(module: ModuleOp, node: str) -> None:
    from lusc.numerics import runnable

    audit_module(module)
    runnable.require_runnable(module, node)


def watch(checked: Checked, node: str, names: Sequence[str]) -> Checked:
    """The same program, with some of a node's values as further outputs."""
    from lusc.transforms.watching import expose

    module = extract(checked.require(), node)
    expose(nodes_of(module), node, names)
    signatures = {name: signature_of(op) for name, op in nodes_of(module).items()}
    return replace(checked, module=module, signatures=signatures)
