"""Builds the syntax tree as the parser reduces: a method for each rule of the grammar.

A method gets the rule's parts in order, punctuation included, and None for a missing `[option]`.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from lark import Token

from lusc.lustre.syntax import tree
from lusc.lustre.syntax.building_expressions import ExpressionBuilder
from lusc.lustre.syntax.parts import extent, joined, lexeme, named, only


def _spread(method: Callable[..., Any], parts: list[Any]) -> Any:
    return method(*parts)


class TreeBuilder(ExpressionBuilder):
    def program(self, *groups: list[Any]) -> list[tree.Declaration | tree.BrokenStmt]:
        return joined(groups)

    def broken(self, skipped: Token) -> list[tree.BrokenStmt]:
        return [tree.BrokenStmt(extent(skipped))]

    # Declarations

    def include(self, keyword: Token, path: Token, _: Any) -> list[tree.IncludeDecl]:
        return [tree.IncludeDecl(extent(keyword, path), tree.Lexeme(extent(path), path[1:-1]))]

    def open(self, keyword: Token, name: Token, _: Any) -> list[tree.IncludeDecl]:
        return [tree.IncludeDecl(extent(keyword, name), tree.Lexeme(extent(name), f"std:{name}"))]

    def types(self, *parts: Any) -> list[tree.TypeDecl]:
        definitions = only(tree.TypeDecl, parts)
        last = definitions[-1].type
        # Vélus writes no semicolon, and its `type t = A` is an enumeration of one case.
        if parts[-1] is None and isinstance(last, tree.NamedType) and last.text[0].isupper():
            definitions[-1].type = tree.EnumType(last.extent, [tree.Lexeme(last.extent, last.text)])
        return definitions

    def type_definition(self, name: Token, _: Token, type: tree.TypeSyntax) -> tree.TypeDecl:
        return tree.TypeDecl(extent(name, type), lexeme(name), type)

    def enumeration(self, name: Token, _: Token, *parts: Any) -> tree.TypeDecl:
        cases = [lexeme(case) for case in only(Token, joined(parts)) if case.type == "NAME"]
        return tree.TypeDecl(extent(name), lexeme(name), tree.EnumType(extent(*cases), cases))

    def abstract_type(self, name: Token) -> tree.TypeDecl:
        type = tree.UnsupportedType(extent(name), "abstract types")
        return tree.TypeDecl(extent(name), lexeme(name), type)

    def constants(self, *parts: Any) -> list[tree.ConstDecl]:
        return only(tree.ConstDecl, parts)

    def constant(self, name: Token, _: Any, type: Any, __: Token, value: Any) -> tree.ConstDecl:
        return tree.ConstDecl(extent(name, value), lexeme(name), type, value)

    def free_constant(self, name: Token, _: Token, type: tree.TypeSyntax) -> tree.ConstDecl:
        return tree.ConstDecl(extent(name, type), lexeme(name), type, None)

    def node(self, kind: list[Token], name: Token, *parts: Any) -> list[tree.Declaration]:
        statics, inputs, _, _, outputs, _, rate, declared, body = parts
        is_function = "function" in kind
        node = tree.NodeDecl(
            extent(kind[0], name), lexeme(name), is_function, statics or (), inputs, outputs, rate
        )
        constants = only(tree.ConstDecl, declared)
        node.variables = only(tree.VariableDecl, declared)
        if body is None and not node.variables:
            return [node, *constants]  # They follow an external node, and are not its own.
        node.constants = constants
        node.body = body.body if body else []
        node.extent = extent(node, body or node)
        return [node]

    def node_kind(self, *words: Token) -> list[Token]:
        return list(words)

    def statics(self, *parts: Any) -> list[tree.StaticDecl]:
        return only(tree.StaticDecl, parts)

    def size_parameter(self, name: Token) -> tree.StaticDecl:
        return tree.StaticDecl(extent(name), lexeme(name), tree.StaticKind.SIZE)

    def constant_parameter(self, _: Token, name: Token, __: Any, type: Any) -> tree.StaticDecl:
        return tree.StaticDecl(extent(name), lexeme(name), tree.StaticKind.CONSTANT, type)

    def type_parameter(self, _: Token, name: Token, __: Any, family: Any) -> tree.StaticDecl:
        family = family and lexeme(family)
        return tree.StaticDecl(extent(name), lexeme(name), tree.StaticKind.TYPE, family=family)

    def ports(self, *parts: Any) -> list[tree.VariableDecl]:
        return only(tree.VariableDecl, joined(parts))

    local_variables = ports

    def rate(self, _: Token, value: tree.Expression, __: Any) -> tree.Expression:
        return value

    def locals(self, *groups: list[Any]) -> list[tree.VariableDecl | tree.ConstDecl]:
        return joined(groups)

    def body(self, opening: Token, block: tree.Stmts, closing: Token, *_: Any) -> tree.LocalStmt:
        return tree.LocalStmt(extent(opening, closing), (), block)

    def external(self, keyword: Token, name: Token, *parts: Any) -> list[tree.NodeDecl]:
        _, types, _, _, result, _ = parts

        def port(label: str, type: tree.TypeSyntax) -> tree.VariableDecl:
            return tree.VariableDecl(type.extent, tree.Lexeme(type.extent, label), type)

        inputs = [port(f"in{n}", type) for n, type in enumerate(types or ())]
        outputs = [port("out0", result)]
        return [tree.NodeDecl(extent(keyword, name), lexeme(name), True, (), inputs, outputs)]

    def type_list(self, *parts: Any) -> list[tree.TypeSyntax]:
        return only(tree.TypeSyntax, parts)

    def variables(self, const: Any, names: list[Token], *parts: Any) -> list[tree.VariableDecl]:
        _, type, clock = parts
        return [tree.VariableDecl(extent(n), lexeme(n), type, clock, bool(const)) for n in names]

    def last_variable(self, _: Token, name: Token, *parts: Any) -> list[tree.VariableDecl]:
        _, type, clock, _, value = parts
        return [tree.VariableDecl(extent(name), lexeme(name), type, clock, last=value)]

    def names(self, *parts: Token) -> list[Token]:
        return list(parts[::2])

    # Statements

    def block(self, *parts: Any) -> list[tree.Stmt]:
        return only(tree.Stmt, joined(parts))

    def equation(self, *parts: Any) -> tree.EquationStmt:
        words = joined(parts)
        targets = [named(word) for word in only(Token, words) if word.type == "NAME"]
        return tree.EquationStmt(extent(*words), targets, parts[-1])

    def assertion(self, keyword: Token, condition: tree.Expression) -> tree.PropertyStmt:
        return self.check(keyword, None, condition)

    def check(self, keyword: Token, name: Token | None, condition: Any) -> tree.PropertyStmt:
        text = name and name[1:-1]
        return tree.PropertyStmt(extent(keyword, condition), lexeme(keyword), text, condition)

    def requirement(self, keyword: Token, message: Token, condition: Any) -> tree.RequireStmt:
        return tree.RequireStmt(extent(keyword, condition), message[1:-1], condition)

    def main(self, keyword: Token) -> tree.MainStmt:
        return tree.MainStmt(extent(keyword))

    def last_definition(self, keyword: Token, name: Token, _: Token, value: Any) -> tree.LastStmt:
        return tree.LastStmt(extent(keyword, value), named(name), value)

    def reset(self, keyword: Token, body: Any, _: Token, condition: Any) -> tree.ResetStmt:
        return tree.ResetStmt(extent(keyword, condition), body, condition)

    def local_block(self, *parts: Any) -> tree.LocalStmt:
        *groups, opening, body, closing = parts
        return tree.LocalStmt(extent(opening, closing), joined(groups), body)

    def do_block(self, keyword: Token, *parts: Any) -> tree.LocalStmt:
        *groups, _, body, closing = parts
        return tree.LocalStmt(extent(keyword, closing), joined(groups), body)

    def switch(self, keyword: Token, subject: tree.Expression, *parts: Any) -> tree.SwitchStmt:
        return tree.SwitchStmt(extent(keyword, parts[-1]), lexeme(keyword), subject, parts[:-1])

    def switch_branch(self, _: Token, label: Any, __: Token, body: Any) -> tree.SwitchBranch:
        return tree.SwitchBranch(label.extent, label, body)

    def automaton(self, keyword: Token, initially: Any, *parts: Any) -> tree.AutomatonStmt:
        choices, initial = initially or ((), None)
        whole = extent(keyword, parts[-1])
        return tree.AutomatonStmt(whole, lexeme(keyword), choices, initial, parts[:-1])

    def initially(self, *parts: Any) -> tuple[list[tree.Transition], tree.Lexeme]:
        return only(tree.Transition, parts), lexeme(parts[-2])

    def initial_choice(self, _: Token, condition: Any, *parts: Token) -> tree.Transition:
        return self.transition(condition, parts[0], parts[1])

    def state(self, keyword: Token, name: Token, *parts: Any) -> tree.AutomatonState:
        do = parts.index("do")
        exits: dict[str, list[tree.Transition]] = {"unless": [], "until": []}
        for kind, transitions in parts[do + 2 :]:
            exits[kind] += transitions
        variables = joined(parts[:do])
        return tree.AutomatonState(
            extent(keyword, name), lexeme(name), variables, parts[do + 1], **exits
        )

    def transitions(self, keyword: Token, *parts: Any) -> tuple[str, list[tree.Transition]]:
        return str(keyword), only(tree.Transition, parts)

    def transition(self, condition: Any, how: Token, target: Token) -> tree.Transition:
        restarts = how in ("then", "restart")
        return tree.Transition(extent(condition, target), condition, lexeme(target), restarts)


class RuleCallbacks(SimpleNamespace):
    """The methods of a `TreeBuilder` as lark calls them: with a rule's parts in one list."""

    def __init__(self) -> None:
        builder = TreeBuilder()
        rules = (name for name in dir(builder) if not name.startswith("_"))
        super().__init__(**{name: partial(_spread, getattr(builder, name)) for name in rules})

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A saved parser holds none of the methods, and so outlives a change to them."""
        return type(self), ()
