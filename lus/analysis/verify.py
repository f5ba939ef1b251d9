"""Checks each op's structure and types, and each reference to a node or function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from lus.analysis.declarations import LabelPositions, declare_one_thing, merge_port_attributes
from lus.analysis.default_node import default_candidates, keep_default
from lus.analysis.symbols import callee_of, function_type, is_declaration, is_function, symbol_name
from lus.base.damage import Damage, Unknown
from lus.base.locations import is_included, span_of, symbol_span, use_span
from lus.base.names import op_name
from lus.base.regions import nested_ops
from lus.base.spelled import spelled, spelled_label, spelled_symbol
from lus.base.suggest import did_you_mean
from lus.diagnostics import Code, Diagnostic, Error, Label
from lus.ops import CompositeOp, IncludeOp, InstanceOp, LusOp, NodeOp, YieldOp
from lus.ops.base import InvalidOp
from lus.ops.node import ENDINGS
from lus.ops.rate import RATE
from lus.upstream.checks import listed
from lus.upstream.verify import verify_op


def verify_module(module: ModuleOp, damage: Damage) -> list[Diagnostic]:
    """Afterwards `damage` covers all that failed, and what is left has its expected shape.

    A declaration that meets its definition is dropped, as are definitions beyond repair. The
    default node is marked if included nodes would hide it once the module is printed.
    """
    verifier = _Verifier(damage)
    for op in list(module.ops):
        if not verifier.admit(op):
            op.detach()
    for op in module.ops:
        verifier.verify_inside(op)
    if any(map(is_included, module.ops)):
        keep_default(module, default_candidates(module))
    return verifier.diagnostics


@dataclass
class _Verifier:
    damage: Damage
    diagnostics: list[Diagnostic] = field(default_factory=list)
    symbols: dict[str, Operation] = field(default_factory=dict)
    labels: LabelPositions = field(default_factory=LabelPositions)

    def passes(self, op: Operation, check: Callable[[], object]) -> bool:
        try:
            check()
        except InvalidOp as problem:
            self.diagnostics.append(problem.diagnostic)
        except Error as problem:
            self.diagnostics += problem.diagnostics
        except VerifyException as problem:
            message = " ".join(str(problem).split())
            if op_name(op) not in message:
                message = f"{op_name(op)}: {message}"
            self.diagnostics.append(Diagnostic(Code.TYPE, message, span_of(op)))
        else:
            return True
        return False

    def admit(self, op: Operation) -> bool:
        """Checks a top-level op, apart from the ops inside it, and enters its name."""
        name = symbol_name(op)
        if not (self.admit_node(op) if isinstance(op, NodeOp) else self.admit_other(op)):
            self.damage.symbols.add(name or "")
            return False
        first = None if name is None else self.symbols.setdefault(name, op)
        if name is None or first is None or first is op:
            return True
        if clash := self.labels.clash(first) or self.labels.clash(op):
            self.diagnostics.append(clash)
            self.damage.signatures.add(first)
            return False
        if not declare_one_thing(first, op):
            place = span_of(first)
            labels = (Label(place, "first defined here"),) if place else ()
            message = f"{spelled_symbol(name, op)} is defined twice"
            self.diagnostics.append(Diagnostic(Code.SYNTAX, message, span_of(op), labels=labels))
            self.damage.signatures.add(first)
            return False
        kept, dropped = (first, op) if is_declaration(op) else (op, first)
        if isinstance(kept, NodeOp) and isinstance(dropped, NodeOp) and kept.input_clocks is None:
            kept.input_clocks = dropped.input_clocks
            kept.output_clocks = dropped.output_clocks
        if isinstance(dropped, NodeOp) and dropped.rate:
            kept.attributes[RATE] = dropped.attributes[RATE]
        if isinstance(kept, NodeOp) and isinstance(dropped, NodeOp):
            self.diagnostics += merge_port_attributes(kept, dropped)
        if kept is first:
            return False
        first.detach()
        self.symbols[name] = op
        return True

    def admit_other(self, op: Operation) -> bool:
        if isinstance(op, IncludeOp):  # The loader has replaced the well-formed ones.
            return self.passes(op, op.verify_)
        if isinstance(op, LusOp):
            return self.passes(op, lambda: _verify_place(op, None))
        if op in self.damage.bodies:
            return False
        return self.passes(op, lambda: verify_op(op))

    def admit_node(self, node: NodeOp) -> bool:
        if not self.passes(node, lambda: node.get_irdl_definition().verify(_header_only(node))):
            return False
        if node in self.damage.signatures or not self.passes(node, node.verify_signature):
            self.damage.signatures.add(node)
            node.input_clocks = node.output_clocks = None
            ports = node.function_type
            if (len(node.input_labels), len(node.output_labels)) != (
                len(ports.inputs),
                len(ports.outputs),
            ):
                return False
        end = None if node.body.first_block is None else node.body.first_block.last_op
        lost_end = node in self.damage.bodies and not isinstance(end, YieldOp)
        if lost_end or end in self.damage.ops or not self.passes(node, node.verify_body):
            return self.repair(node)
        if not node.is_external:
            node.name_inputs()
        return True

    def repair(self, node: NodeOp) -> bool:
        """Gives a body outputs of which nothing is known, so that the rest can be checked."""
        ports = node.function_type
        if len(node.body.blocks) != 1 or tuple(node.block.arg_types) != ports.inputs.data:
            return False
        self.damage.bodies.add(node)
        for op in [op for op in node.block.ops if op.name in ENDINGS]:
            op.detach()
        node.block.add_op(YieldOp(*map(Unknown, ports.outputs)))
        return True

    def verify_inside(self, top: Operation) -> None:
        node = top if isinstance(top, NodeOp) else None
        for op in nested_ops(top):
            excused = op in self.damage.ops or op in self.damage.bodies
            if excused or not self.passes(op, lambda op=op: self.verify(op, node)):
                self.damage.ops.add(op)
                self.damage.bodies.add(top)
        if top not in self.damage.bodies and not self.passes(top, lambda: _verify_dominance(top)):
            self.damage.bodies.add(top)
            self.damage.ops.update(nested_ops(top))

    def verify(self, op: Operation, node: NodeOp | None) -> None:
        if isinstance(op, LusOp):
            _verify_place(op, node)
            op.verify_()
        if (name := callee_of(op)) is not None:
            self.verify_reference(op, name)
        if not isinstance(op, LusOp):
            verify_op(op)

    def verify_reference(self, op: Operation, name: str) -> None:
        callee = self.symbols.get(name)
        span = symbol_span(op, name)
        shown = spelled_symbol(name, op)
        wants_node = isinstance(op, InstanceOp)
        kind = "node" if wants_node else "function"
        if callee is None:
            if self.damage.explains_missing(name):
                raise Error([])
            help = did_you_mean(name, self.symbols, spelled_symbol("{}", op))
            help = help or "define it, or bring in its file with lus.include"
            raise Error(
                [Diagnostic(Code.UNDEFINED, f"there is no {kind} {shown}", span, help=help)]
            )
        if not (isinstance(callee, NodeOp) if wants_node else is_function(callee)):
            help = "a node is run with lus.instance, and a function with func.call"
            raise Error([Diagnostic(Code.TYPE, f"{shown} is no {kind}", span, help=help)])
        arguments = op.data if isinstance(op, InstanceOp) else op.operands
        _verify_call(op, name, arguments, callee)


def _header_only(node: NodeOp) -> NodeOp:
    """The node without its ops, which get their own, better messages."""
    copy = NodeOp.create(
        operands=[Unknown(type) for type in node.operand_types],
        result_types=node.result_types,
        properties=node.properties,
        regions=[Region() for _ in node.regions],
    )
    ModuleOp([copy])
    return copy


def _verify_place(op: LusOp, node: NodeOp | None) -> None:
    if isinstance(op, NodeOp | IncludeOp):
        op.reject(f"{op.name} belongs at the top level of a file", code=Code.SYNTAX)
    if isinstance(op, CompositeOp) and not isinstance(op.parent_op(), ModuleOp):
        return
    if node is None or op.parent_op() is not node:
        help = "functions and nested regions are ordinary SSA: move it into the node's own block"
        op.reject(f"{op.name} belongs directly in a node's body", None, help, Code.SYNTAX)
    if isinstance(op, YieldOp) and op.next_op is not None:
        op.reject("lus.yield must be the last op of a node", code=Code.SYNTAX)


def _verify_call(
    op: Operation, name: str, arguments: Sequence[SSAValue], callee: Operation
) -> None:
    type = function_type(callee)
    place = span_of(callee)
    shown = spelled_symbol(name, op)
    labels = (Label(place, f"{shown} is {type}"),) if place else ()

    def fail(message: str, value: SSAValue | None = None) -> Error:
        span = symbol_span(op, name) if value is None else use_span(op, value)
        return Error([Diagnostic(Code.TYPE, message, span, labels=labels)])

    if len(arguments) != len(type.inputs):
        given = listed([value.type for value in arguments])
        raise fail(f"{shown} takes {listed(type.inputs.data)}, but is given {given}")
    for n, (value, wanted) in enumerate(zip(arguments, type.inputs, strict=True)):
        if value.type != wanted:
            is_node = isinstance(callee, NodeOp)
            port = spelled_label(callee.input_labels.data[n].data, op) if is_node else n + 1
            found = f"{spelled(value)} has the type {value.type}"
            raise fail(f"input {port} of {shown} is a {wanted}, but {found}", value)
    if tuple(op.result_types) != type.outputs.data:
        raise fail(f"{shown} gives {listed(type.outputs.data)}, not {listed(op.result_types)}")


def _verify_dominance(top: Operation) -> None:
    """Checks that each value in a region is defined before it is used.

    The parser's scopes have seen to this; IR that was built in Python has had no such check.
    """
    visible: set[SSAValue] = set()

    def visit(blocks: Sequence[Block], any_order: bool) -> None:
        defined: list[SSAValue] = [argument for block in blocks for argument in block.args]
        if any_order:
            defined += [result for block in blocks for op in block.ops for result in op.results]
        visible.update(defined)
        for op in (op for block in blocks for op in block.ops):
            for operand in op.operands:
                if operand not in visible:
                    message = f"{spelled(operand)} is not defined where {op_name(op)} uses it"
                    raise Error([Diagnostic(Code.UNDEFINED, message, use_span(op, operand))])
            for region in op.regions:
                visit(list(region.blocks), region.first_block is not region.last_block)
            if not any_order:
                visible.update(op.results)
                defined += op.results
        visible.difference_update(defined)

    for region in top.regions:
        many_blocks = region.first_block is not region.last_block
        visit(list(region.blocks), many_blocks or isinstance(top, NodeOp))
