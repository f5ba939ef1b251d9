"""Feeds lark's LALR parser one token at a time, so as to choose keywords and to outlive errors."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.utils import TextSlice

from lus.base.locations import Source
from lus.diagnostics import Diagnostic
from lusc.lustre.syntax import tree
from lusc.lustre.syntax.comments import without_block_comments
from lusc.lustre.syntax.mistakes import explain
from lusc.lustre.syntax.parts import only
from lusc.lustre.syntax.tables import lustre_parser
from lusc.lustre.syntax.words import is_keyword, is_word, starts_arm
from lusc.lustre.syntax.wrecks import wreck_of

_MOST_ERRORS = 100
_END = "$END"
_NODE_STARTS = ("NODE", "FUNCTION", _END)
_BEFORE_DECLARED_NAMES = ("NODE", "FUNCTION", "IMPORTED", "EXTERNAL", "CONST", "TYPE", "VBAR")
_CONTROL = ("AUTOMATON", "SWITCH", "RESET")


@dataclass
class ParsedFile:
    declarations: list[tree.Declaration] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    is_whole: bool = True
    """False if an include or the rest of the file was skipped, so that any name may be missing."""
    skipped: set[str] = field(default_factory=set)
    """The names that a declaration which was skipped may have defined."""
    wrecks: list[tree.NodeDecl] = field(default_factory=list)
    """What had been read of the header and variables of each node that was skipped."""


def parse(source: Source) -> ParsedFile:
    """Reads all that can be read of a file."""
    return _Reading(source).run()


def _tokens(text: str) -> Iterator[Token]:
    """Gives the tokens up to and with the end. A character that starts none is a `STRAY`."""
    position = 0
    for _ in range(_MOST_ERRORS):
        try:
            yield from lustre_parser().lex(TextSlice(text, position, len(text)))
            break
        except UnexpectedCharacters as problem:
            start = problem.pos_in_stream or 0
            position = start + 1
            yield Token("STRAY", text[start], start, end_pos=position)
    end = len(text.rstrip())
    yield Token(_END, "", end, end_pos=end)


class _Reading:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.result = ParsedFile()
        self.tokens = list(_tokens(without_block_comments(source, self.result.diagnostics)))
        self.nodes = {str(b) for a, b in pairwise(self.tokens) if a.type in _NODE_STARTS}
        self.parser = lustre_parser().parse_interactive()
        self.state = self.parser.parser_state

    def run(self) -> ParsedFile:
        position = 0
        while len(self.result.diagnostics) < _MOST_ERRORS:
            token = self.classified(position)
            try:
                program = self.parser.feed_token(token)
            except UnexpectedToken:
                previous = self.tokens[position - 1] if position else None
                self.result.diagnostics.append(explain(self.source, token, previous, self.takes))
                position = self.recover(position)
                continue
            if token.type == _END:
                self.result.declarations = only(tree.Declaration, program)
                return self.result
            position += 1
        self.result.is_whole = False
        return self.result

    def classified(self, position: int) -> Token:
        """Returns the token, as what it is in this place: a keyword may be a name."""
        token = self.tokens[position]
        if token.type != "NAME" and is_word(token) and self.takes("NAME"):
            following = self.tokens[position + 1 : position + 2]
            if not (self.takes(token.type) and is_keyword(token, following, self.nodes)):
                token.type = "NAME"
        elif token == "(" and starts_arm(self.tokens[position + 1 : position + 3]):
            token.type = "ARM" if self.takes("ARM") else "LPAR"
        return token

    def takes(self, terminal: str) -> bool:
        """Whether the parser would shift this terminal next, after the reductions that it asks."""
        table = self.state.parse_conf.states
        stack = self.state.state_stack
        kept = len(stack)
        pushed: list[int] = []
        while action := table[pushed[-1] if pushed else stack[kept - 1]].get(terminal):
            rule = action[1]
            if isinstance(rule, int):
                return True
            kept -= max(len(rule.expansion) - len(pushed), 0)
            del pushed[max(len(pushed) - len(rule.expansion), 0) :]
            pushed.append(table[pushed[-1] if pushed else stack[kept - 1]][rule.origin.name][1])
        return False

    def recover(self, position: int) -> int:
        """Gives up the statement at fault, or else the declaration. Returns where to go on."""
        opened = [value.type for value in only(Token, self.state.value_stack)]
        end = self.find(position, ("SEMICOLON", "TEL", *_NODE_STARTS))
        ending = self.tokens[end].type
        # Where a control block ends is anyone's guess, so an error in one costs the node.
        skipped = [token.type for token in self.tokens[position:end]]
        is_plain = opened.count("LET") == 1 and not {*opened, *skipped} & {*_CONTROL}
        if is_plain and "TEL" not in opened and ending not in _NODE_STARTS:
            while not self.takes("BROKEN"):
                self.pop()
        else:
            is_lost = not self.takes("NODE") or self.takes("LET")
            dropped = self.drop_declaration() if is_lost else []
            if ending != "SEMICOLON" or not self.starts_declaration(end + 1):
                end = self.find(position, _NODE_STARTS)
            else:
                end += 1
            self.note_skipped(position, end)
            if wreck := wreck_of(dropped, self.tokens[end - 1].end_pos or 0):
                self.result.wrecks.append(wreck)
        self.parser.feed_token(Token.new_borrow_pos("BROKEN", "", self.tokens[position]))
        return end

    def note_skipped(self, position: int, end: int) -> None:
        """Notes the words around an error that stand where a declared name might."""
        start = position
        while start and self.tokens[start].type not in ("NODE", "FUNCTION", "TEL"):
            start -= 1
        for token, after in pairwise(self.tokens[max(start - 1, 0) : end + 1]):
            if token.type in ("INCLUDE", "OPEN"):
                self.result.is_whole = False
            elif token.type in _BEFORE_DECLARED_NAMES or after in ("=", "|", ",", "}"):
                self.result.skipped |= {str(token), str(after)}

    def drop_declaration(self) -> list[object]:
        """Leaves on the stack only the whole declarations, one lark `Tree`. Returns the rest."""
        values = self.state.value_stack
        before = list(values)
        while len(values) > 1 or (values and not isinstance(values[0], Tree)):
            self.pop()
        return before[len(values) :]

    def starts_declaration(self, position: int) -> bool:
        return self.tokens[position].type in ("CONST", "TYPE", "INCLUDE", "OPEN")

    def find(self, position: int, terminals: tuple[str, ...]) -> int:
        while self.tokens[position].type not in terminals:
            position += 1
        return position

    def pop(self) -> None:
        self.state.state_stack.pop()
        self.state.value_stack.pop()
