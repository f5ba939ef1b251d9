"""The clock calculus over a module: each node once, after the nodes that it instantiates."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from clocks import escapes, mismatches
from clocks.audit import audit_node
from clocks.inference import Inference
from clocks.initialization import uninitialized
from clocks.recorded import ON, NodeClocks, is_clocked
from clocks.signatures import Signature, signature_of, stated_signature
from clocks.terms import TooDeep
from lus.analysis.statics import Purity, static_ops
from lus.analysis.symbols import callees_first, instances_in, symbols_of
from lus.base import limits
from lus.base.damage import Damage
from lus.base.locations import span_of, with_calls
from lus.diagnostics import Code, Diagnostic, Error, error
from lus.ops import InstanceOp, NodeOp, SubclockOp


@dataclass
class Clocked:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    signatures: dict[str, Signature] = field(default_factory=dict)
    """Of the nodes where it is certain."""
    clocks: dict[NodeOp, NodeClocks] = field(default_factory=dict)
    """Of the nodes whose clocks were recorded, which mismatches do not prevent."""


def infer_clocks(module: ModuleOp, damage: Damage, mend: bool = False) -> Clocked:
    """Turns a verified module without recursion into clocked IR, in place.

    Records that fit their ops stay. Stale ones are an error, or with `mend` are inferred again.
    """
    calculus = _Calculus(damage, Purity(module), symbols_of(module), mend)
    for node in callees_first(module):
        found = calculus.result.diagnostics
        before = len(found)
        calculus.visit(node)
        found[before:] = [with_calls(diagnostic, node) for diagnostic in found[before:]]
    return calculus.result


@dataclass
class _Calculus:
    damage: Damage
    purity: Purity
    symbols: dict[str, Operation]
    mend: bool
    result: Clocked = field(default_factory=Clocked)
    depths: dict[str, int] = field(default_factory=dict)
    """How deep each node's clocks go, with its instances inlined."""

    def visit(self, node: NodeOp) -> None:
        signature = stated_signature(node)
        if not node.is_external:
            try:
                signature = self.infer(node) or signature
            except TooDeep:
                self.result.diagnostics += _too_deep(node).diagnostics
            except Error as problem:
                self.result.diagnostics += problem.diagnostics
        if signature is not None and node not in self.damage.signatures:
            self.result.signatures[node.sym_name.data] = signature

    def infer(self, node: NodeOp) -> Signature | None:
        """Gives the signature if nothing casts doubt on it."""
        report = self.result.diagnostics
        unknown = {op for op in node.block.ops if op in self.damage.ops or self.is_unusable(op)}
        if any(isinstance(op, SubclockOp) for op in unknown):
            return None
        clashes = self.record(node, unknown)
        report += clashes
        clocks = self.result.clocks[node] = NodeClocks(node)
        self.measure_depth(node, clocks)
        if unknown or node in self.damage.bodies:
            return None
        report += uninitialized(node, self.symbols)
        if clashes or node in self.damage.signatures:
            return None
        signature = signature_of(node, clocks)
        if errors := list(escapes.input_escapes(node, signature)):
            report += errors
            return None
        report += escapes.output_escapes(node, signature)
        return signature

    def record(self, node: NodeOp, unknown: set[Operation]) -> list[Diagnostic]:
        """Leaves the node with records, and gives what is wrong with its clocks."""
        if unknown or not is_clocked(node):
            return self.record_afresh(node, unknown)
        try:
            audit_node(node, NodeClocks(node), self.purity, self.callee_signature)
        except Error as stale:
            # A clash says more, as inferring again would not get past it.
            return self.record_afresh(node, unknown) or ([] if self.mend else stale.diagnostics)
        return []

    def record_afresh(self, node: NodeOp, unknown: set[Operation]) -> list[Diagnostic]:
        """Infers and records the node's clocks, and explains each clash."""
        was_clocked = is_clocked(node)

        def may_be_static(op: Operation) -> bool:
            # An inlined op keeps its subclock, though its arguments have turned out static.
            return not (was_clocked and ON in op.attributes) and self.purity.holds_for(op)

        static = static_ops(node, may_be_static, unknown)
        inference = Inference(node, static, self.callee_signature)
        inference.run()
        found = [mismatches.explain(clash, inference, self.symbols) for clash in inference.clashes]
        inference.record()
        return found

    def callee_signature(self, op: InstanceOp) -> Signature:
        return self.result.signatures[op.callee_name]

    def is_unusable(self, op: Operation) -> bool:
        """Whether this is an instance of a node that has no signature to go by."""
        if not isinstance(op, InstanceOp):
            return False
        signature = self.result.signatures.get(op.callee_name)
        if signature is not None and signature.escapes:
            self.result.diagnostics.append(escapes.instance_escape(op, signature))
        return signature is None or bool(signature.escapes)

    def measure_depth(self, node: NodeOp, clocks: NodeClocks) -> None:
        depth = clocks.depth
        for op in instances_in(node):
            if (clock := clocks.of_op(op)) is not None:
                depth = max(depth, clock.depth + self.depths.get(op.callee_name, 0))
                if depth > limits.CLOCK_DEPTH:
                    raise _too_deep(op)
        self.depths[node.sym_name.data] = depth


def _too_deep(op: Operation) -> Error:
    message = f"clocks are nested more than {limits.CLOCK_DEPTH} deep here"
    return error(Code.LIMIT, message, span_of(op), "join carriers with arith.andi and sample once")
