"""xDSL's parser with source spans, lexical scopes and recovery from errors."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from xdsl.dialects.builtin import ModuleOp, StringAttr, UnknownLoc, UnregisteredOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from lus.base.damage import Damage
from lus.base.locations import Part, PartKey, Source
from lus.base.names import set_name
from lus.diagnostics import Code, Diagnostic, Error, Label
from lus.ops import LusOp, NodeOp, YieldOp, lus_context
from lus.text.parsing import recovery, slips, spelling
from lus.text.parsing.references import References
from lus.text.parsing.scopes import Definition, NameUse, ParsedStatement, Scope
from lus.upstream.classes import CarriedOp
from lus.upstream.parser import FixedParser

_ISOLATED = {"lus.node", "func.func", "builtin.module"}

# xDSL's own parsers leave some malformed text to the constructors that they call.
_MALFORMED = (
    VerifyException,
    ValueError,
    LookupError,
    AssertionError,
    ArithmeticError,
    NotImplementedError,
    TypeError,
)


class _Abandon(Exception):
    """The rest of the file cannot be read with any confidence."""


def _unwrapped(block: Block) -> Iterator[Operation]:
    """Takes a file's ops out of their `module { … }`, unless that is a namespace of other ops."""
    is_alone = block.first_op is block.last_op
    for op in block.ops:
        if isinstance(op, ModuleOp) and _is_wrapper(op, is_alone):
            yield from _unwrapped(op.body.first_block or Block())
        else:
            yield block.detach_op(op)


def _is_wrapper(module: ModuleOp, is_alone: bool) -> bool:
    if len(module.regions) != 1 or len(module.body.blocks) > 1:
        return False  # Left whole, for the verifier to refuse.
    return is_alone or module.sym_name is None or any(isinstance(op, LusOp) for op in module.walk())


class SourceParser(FixedParser):
    def __init__(self, source: Source, damage: Damage, keep_locations: bool = False) -> None:
        super().__init__(lus_context(), source.text, source.name)
        self._source = source
        self._damage = damage
        self._keep_locations = keep_locations
        self._diagnostics: list[Diagnostic] = []
        self._references = References(source)
        self._scope = Scope(isolated=True)
        self._statements: list[ParsedStatement] = []
        self._spoiled: set[ParsedStatement] = set()
        self._bad_signatures: list[ParsedStatement] = []
        self._lost_aliases: set[str] = set()
        self._last_node: ParsedStatement | None = None

    def parse_file(self) -> tuple[list[Operation], list[Diagnostic]]:
        """The top-level ops that could be read, and every error."""
        block = Block()
        try:
            while self._current_token.kind is not MLIRTokenKind.EOF:
                if op := self._parse_or_skip(self._parse_top_level):
                    block.add_op(op)
            self._close_scope(any_order=True)
        except _Abandon:
            self._damage.any_symbol = True
        self._damage.ops |= self._references.broken_ops()
        self._damage.bodies |= {s.op for s in self._spoiled if s.op is not None}
        self._damage.signatures |= {s.op for s in self._bad_signatures if s.op is not None}
        return list(_unwrapped(block)), self._diagnostics + self._references.diagnostics()

    def _parse_top_level(self) -> Operation | None:
        kind = self._current_token.kind
        if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
            return self._parse_alias_def()
        if kind is MLIRTokenKind.FILE_METADATA_BEGIN:
            return self._parse_file_metadata_dictionary()
        return self.expect(self.parse_optional_operation, "expected a node or a function")

    def _parse_block_body(self, block: Block) -> None:
        ends = (MLIRTokenKind.R_BRACE, MLIRTokenKind.CARET_IDENT)
        while self._current_token.kind not in ends:
            if self._current_token.kind is MLIRTokenKind.EOF:
                self._abandon_unclosed()
            if op := self._parse_or_skip(self.parse_operation):
                block.add_op(op)

    def parse_operation(self) -> Operation:
        statement = self._statements[-1]
        statement.op = op = super().parse_operation()
        name = statement.name
        assert name is not None
        if not self._keep_locations or isinstance(op.location, UnknownLoc):
            operands = statement.operand_extents(op)
            op.location = self._source.location(
                name.start, name.end, self.pos, operands, statement.parts
            )
        for region in op.regions:
            for inner in () if region.first_block is None else region.first_block.ops:
                if isinstance(inner.location, UnknownLoc):  # The syntax implies it.
                    inner.location = op.location
        return op

    def _parse_op_result_list(self) -> list[tuple[Span, int]]:
        results = super()._parse_op_result_list()
        self._statements[-1].name = self._current_token.span
        return results

    def _get_op_by_name(self, name: str) -> type[Operation]:
        statement = self._statements[-1]
        assert statement.name is not None
        generic = statement.name.text.startswith('"')
        # Only functions let ops drop their dialect: in a node, `yield` should not half work.
        dialects = ["builtin", "func"] if self._is_within("func.func") else ["builtin"]
        kind = self.ctx.get_optional_op(name, dialect_stack=() if generic else dialects)
        if kind is None or (
            issubclass(kind, UnregisteredOp | CarriedOp)
            and (not generic or "." not in name or name.startswith("lus."))
        ):
            self.ctx._loaded_ops.pop(name, None)
            span = self._source.span(statement.name.start, statement.name.end)
            message = f"there is no op `{name}`"
            raise Error([Diagnostic(Code.SYNTAX, message, span, help=spelling.help_for(name))])
        if kind.name in ("lus.node", "func.func") and self._is_within("lus.node", "func.func"):
            self._abandon_unclosed()
        if kind is YieldOp and self._last_node and not self._is_within("lus.node", "func.func"):
            self._abandon_stray_yield(statement, self._last_node)
        if kind is NodeOp:
            self._last_node = statement
        statement.kind = kind
        return kind

    def _is_within(self, *names: str) -> bool:
        return any(s.kind is not None and s.kind.name in names for s in self._statements)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self._current_token.kind is not MLIRTokenKind.L_BRACE:
            return None
        kind = self._statements[-1].kind
        self._scope = Scope(kind is not None and kind.name in _ISOLATED, self._scope)
        region = super().parse_optional_region(arguments)
        assert region is not None
        self._close_scope(any_order=kind is NodeOp or region.first_block is not region.last_block)
        return region

    def _close_scope(self, any_order: bool) -> None:
        scope = self._scope
        for use, definition in scope.close(any_order):
            if definition is None:
                self._references.undefined.append((scope, use))
                self._spoil()
            elif value := self._match(use, definition):
                use.stand_in.replace_all_uses_with(value)
        self._scope = scope.parent or scope

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> SSAValue[Any]:
        value = self._look_up(operand, type)
        self._statements[-1].note_operand(value, operand.span)
        return value

    def _look_up(self, operand: UnresolvedOperand, type: Attribute) -> SSAValue:
        """The value that a name stands for, or a stand-in if that is not known yet or is wrong."""
        name = operand.operand_name
        index = operand.index
        definition = self._scope.find(name)
        if definition and definition.values and index < len(definition.values):
            value = definition.values[index]
            if value.type is type or value.type == type:
                return value
        stand_in = self._scope.stand_in(name, index, type)
        use = NameUse(name, index, operand.span, self._statements[-1], stand_in)
        if definition is None:
            self._scope.waiting.append(use)
        else:
            self._match(use, definition)
        return stand_in

    def _match(self, use: NameUse, definition: Definition) -> SSAValue | None:
        if definition.values is None:
            return None
        if use.index < len(definition.values):
            value = definition.values[use.index]
            if value.type == use.stand_in.type:
                return value
        self._references.mistyped.append((use, definition))
        self._spoil()
        return None

    def _parse_optional_operand_without_type(self) -> SSAValue | None:
        operand = self.parse_optional_unresolved_operand()
        if operand is None:
            return None
        definition = self._scope.find(operand.operand_name)
        if not definition or operand.index >= len(definition.values or ()):
            self.raise_error(f"{operand.span.text} must be defined before this op", operand.span)
        value = (definition.values or ())[operand.index]
        self._statements[-1].note_operand(value, operand.span)
        return value

    def parse_optional_symbol_name(self) -> StringAttr | None:
        span = self._current_token.span
        name = super().parse_optional_symbol_name()
        if name is not None:
            self.note_part((Part.SYMBOL, name.data), range(span.start, span.end))
        return name

    def note_part(self, part: PartKey, extent: range) -> None:
        """Remembers where the op that is being read first has this part."""
        self._statements[-1].parts.setdefault(part, extent)

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        for index, value in enumerate(values):
            set_name(value, name if len(values) == 1 else f"{name}#{index}")
            if isinstance(value, BlockArgument):
                value.location = self._source.location(span.start, span.end, span.end)
        first = self._scope.definitions.get(name)
        if first is None:
            self._scope.definitions[name] = Definition(tuple(values), span)
            return
        # Which of the two a use means is anyone's guess from here on.
        self._scope.definitions[name] = Definition(None, first.span)
        if isinstance(values[0], BlockArgument) and self._statements[-1].kind is NodeOp:
            return  # The node's signature has the same fault.
        label = Label(self._source.span(first.span.start, first.span.end), "first defined here")
        help = "a value has one equation: give this one another name"
        place = self._source.span(span.start, span.end)
        message = f"%{name} is defined twice"
        self._report(Diagnostic(Code.SYNTAX, message, place, labels=(label,), help=help))

    def reject_signature(self, message: str, span: Span, help: str | None) -> None:
        place = self._source.span(span.start, span.end)
        self._diagnostics.append(Diagnostic(Code.BAD_SIGNATURE, message, place, help=help))
        self._bad_signatures.append(self._statements[-1])

    def _report(self, diagnostic: Diagnostic) -> None:
        self._diagnostics.append(diagnostic)
        self._spoil()

    def _spoil(self) -> None:
        self._spoiled.update(self._statements)

    def _parse_or_skip(self, parse: Any) -> Operation | None:
        """Reads one statement. After an error, moves on to the next and gives `None`."""
        statement = ParsedStatement(self.pos)
        scope = self._scope
        dialects = len(self._parser_state.dialect_stack)
        self._statements.append(statement)
        try:
            return parse()
        except (ParseError, Error, *_MALFORMED) as problem:
            self._scope = scope
            del self._parser_state.dialect_stack[dialects:]
            self._skip(statement, problem)
            return None
        finally:
            self._statements.pop()

    def _skip(self, statement: ParsedStatement, problem: Exception) -> None:
        text = self._source.text
        resume = max(recovery.next_statement(text, statement.start), statement.start + 1)
        diagnostic = slips.explain(self._source, statement, problem, resume)
        if any(f"'{alias}'" in diagnostic.message for alias in self._lost_aliases):
            self._spoil()
        else:
            self._report(diagnostic)
        if diagnostic.code is Code.LIMIT:
            raise _Abandon
        for name in recovery.result_names(text, statement.start):
            span = Span(name.start(), name.end(), self.lexer.input)
            self._scope.definitions.setdefault(name[0].lstrip("%"), Definition(None, span))
        if not any(s.kind and s.kind is not ModuleOp for s in self._statements[:-1]):
            self._lose_symbol(statement)
        try:
            self._resume_from(resume)
        except ParseError:
            raise _Abandon from None

    def _lose_symbol(self, statement: ParsedStatement) -> None:
        if alias := recovery.alias_name(self._source.text, statement.start):
            self._lost_aliases.add(alias)
        elif name := recovery.symbol_name(self._source.text, statement.start):
            self._damage.symbols.add(name)
        else:
            self._damage.any_symbol = True

    def _abandon_stray_yield(self, statement: ParsedStatement, node: ParsedStatement) -> NoReturn:
        """Skips the rest of a node that was closed too early, which would give no end of errors."""
        span = self._source.span(statement.start, statement.start + len(YieldOp.name))
        help = "if it belongs to the node above, a `}` too many closes that node early"
        self._report(Diagnostic(Code.SYNTAX, "this lus.yield is in no node", span, help=help))
        self._spoiled.add(node)
        raise _Abandon

    def _abandon_unclosed(self) -> NoReturn:
        opened = next(s for s in reversed(self._statements) if s.kind is not None and s.name)
        assert opened.name is not None
        span = self._source.span(opened.name.start, opened.name.end)
        here = Label(self._source.span(self.pos, self.pos), "a `}` is missing before this")
        if not self._diagnostics:
            message = f"the body of this {opened.name.text} is never closed"
            self._report(Diagnostic(Code.SYNTAX, message, span, labels=(here,)))
        raise _Abandon
