"""The part of the tree builder that makes expressions, types and clocks."""

from fractions import Fraction
from typing import Any

from lark import Token

from lusc.lustre.syntax import tree
from lusc.lustre.syntax.parts import extent, lexeme, named, only

_LONGEST_NUMBER = 1000
_LONGEST_EXPONENT = 3
_LARGEST_POWER_OF_TWO = 3000

Items = list[tree.Expression]


def _tupled(items: Items) -> tree.Expression:
    return items[0] if len(items) == 1 else tree.TupleExpr(extent(*items), items)


def _hexadecimal_real(word: Token, digits: str) -> tree.NumberExpr | tree.UnsupportedExpr:
    """Reads C's `0x1.8p3`, which Vélus takes too."""
    mantissa, _, exponent = digits.removeprefix("0x").partition("p")
    if len(digits) > _LONGEST_NUMBER or abs(int(exponent)) > _LARGEST_POWER_OF_TWO:
        return tree.UnsupportedExpr(extent(word), "numbers of more than 1000 digits")
    whole, _, fraction = mantissa.partition(".")
    value = int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
    return tree.NumberExpr(extent(word), value, is_single=digits != word.lower())


class ExpressionBuilder:
    # Types

    def named_type(self, name: Token) -> tree.NamedType:
        return tree.NamedType(extent(name), str(name))

    def applied_type(self, *parts: Token) -> tree.TypeSyntax:
        head, _, argument, _ = parts
        if head == "complex" and argument in ("f32", "f64"):
            return tree.NamedType(extent(*parts), "".join(parts))
        return tree.AppliedType(extent(*parts), self.named_type(head), self.named_type(argument))

    def subrange_type(self, *parts: Any) -> tree.SubrangeType:
        low, high = only(tree.Expression, parts)
        return tree.SubrangeType(extent(*parts), low, high, self.named_type(parts[-1]))

    def tensor_type(self, item: Any, _: Token, sizes: Items, closing: Token) -> tree.ArrayType:
        return tree.ArrayType(extent(item, closing), item, sizes)

    def power_type(self, item: Any, _: Token, size: tree.Expression) -> tree.ArrayType:
        return tree.ArrayType(extent(item, size), item, [size])

    def record_type(self, *parts: Any) -> tree.UnsupportedType:
        return tree.UnsupportedType(extent(*parts), "records")

    def refinement_type(self, *parts: Any) -> tree.UnsupportedType:
        return tree.UnsupportedType(extent(*parts), "refinement types")

    # Clocks. A sampler comes with its keyword.

    def when_clock(self, sampler: tuple[Token, tree.Sampler]) -> tree.ClockSyntax:
        return tree.ClockSyntax(extent(*sampler), [sampler[1]], is_full=False)

    def full_clock(self, colons: Token, dot: Token, *samplers: Any) -> tree.ClockSyntax:
        steps = [step for _, step in samplers]
        return tree.ClockSyntax(extent(colons, dot, *steps), steps, is_full=True)

    def sampler(self, keyword: Token, condition: tree.Sampler) -> tuple[Token, tree.Sampler]:
        return keyword, condition

    def negated_sampler(self, keyword: Token, name: Token) -> tuple[Token, tree.Sampler]:
        return keyword, self.false_condition(name, name)

    def true_condition(self, name: Token) -> tree.Sampler:
        return tree.Sampler(extent(name), named(name), tree.Lexeme(extent(name), "true"))

    def false_condition(self, keyword: Token, name: Token) -> tree.Sampler:
        return tree.Sampler(extent(keyword, name), named(name), tree.Lexeme(extent(name), "false"))

    def case_condition(self, label: Any, _: Token, name: Token, closing: Token) -> tree.Sampler:
        return tree.Sampler(extent(label, closing), named(name), label)

    def inner_condition(self, opening: Token, inner: Any, closing: Token) -> tree.Sampler:
        return tree.Sampler(extent(opening, closing), inner.carrier, inner.label)

    def label(self, word: Token) -> tree.Lexeme:
        return lexeme(word)

    # Operators

    def expressions(self, *parts: Any) -> Items:
        return list(parts[::2])

    def arrow(self, first: Any, keyword: Token, rest: Any) -> tree.ArrowExpr:
        return tree.ArrowExpr(extent(first, rest), lexeme(keyword), first, rest)

    def binary(self, left: Any, operator: Token, right: Any) -> tree.BinaryExpr:
        return tree.BinaryExpr(extent(left, right), lexeme(operator), left, right)

    def when(self, operand: Any, sampler: tuple[Token, tree.Sampler]) -> tree.WhenExpr:
        keyword, condition = sampler
        return tree.WhenExpr(extent(operand, condition), lexeme(keyword), operand, condition)

    def fby(self, first: Any, keyword: Token, rest: Any) -> tree.FbyExpr:
        return tree.FbyExpr(extent(first, rest), lexeme(keyword), first, rest)

    def unary(self, operator: Token, operand: tree.Expression) -> tree.UnaryExpr:
        return tree.UnaryExpr(extent(operator, operand), lexeme(operator), operand)

    def pre(self, keyword: Token, operand: tree.Expression) -> tree.PreExpr:
        return tree.PreExpr(extent(keyword, operand), lexeme(keyword), operand)

    def prefix_call(self, keyword: Token, operand: tree.Expression) -> tree.CallExpr:
        return tree.CallExpr(extent(keyword, operand), lexeme(keyword), (), [operand])

    def conditional(self, *parts: Any) -> tree.IfExpr:
        return tree.IfExpr(extent(*parts), lexeme(parts[0]), *parts[1::2])

    def fold(self, *parts: Any) -> tree.FoldExpr:
        _, carried, _, start, loop, _, step = parts
        return tree.FoldExpr(extent(*parts), lexeme(carried), start, loop, step)

    def quantifier(self, keyword: Token, *_: Any) -> tree.UnsupportedExpr:
        return tree.UnsupportedExpr(extent(keyword), "quantifiers")

    def index(self, operand: tree.Expression, *parts: Any) -> tree.IndexExpr:
        return tree.IndexExpr(extent(operand, *parts), operand, parts[1::2])

    def update(self, *parts: Any) -> tree.UpdateExpr:
        return tree.UpdateExpr(extent(*parts), *parts[::2])

    def repeat(self, item: Any, _: Token, count: Any) -> tree.RepeatExpr:
        return tree.RepeatExpr(extent(item, count), item, count)

    def record(self, *parts: Any) -> tree.UnsupportedExpr:
        return tree.UnsupportedExpr(extent(*parts), "records")

    def slice(self, *parts: Any) -> tree.SliceExpr:
        written = [part for part in parts if part is not None]
        return tree.SliceExpr(extent(*written), *parts[::2])

    def strided_slice(self, start: Any, colons: Token, step: Any) -> tree.SliceExpr:
        return tree.SliceExpr(extent(start or colons, step), start, None, step)

    def closed_slice(self, first: Any, dots: Token, last: Any) -> tree.SliceExpr:
        one = tree.NumberExpr(last.extent, 1, False)
        stop = tree.BinaryExpr(last.extent, tree.Lexeme(extent(dots), "+"), last, one)
        return tree.SliceExpr(extent(first, last), first, stop, None)

    # Primaries

    def number(self, word: Token) -> tree.NumberExpr | tree.UnsupportedExpr:
        text = word.lower()
        digits = text.rstrip("ul" if word.type == "INTEGER" else "f")
        if "p" in digits:
            return _hexadecimal_real(word, digits)
        exponent = digits.partition("e")[2].lstrip("+-0") if word.type == "REAL" else ""
        if len(digits) > _LONGEST_NUMBER or len(exponent) > _LONGEST_EXPONENT:
            return tree.UnsupportedExpr(extent(word), "numbers of more than 1000 digits")
        if word.type == "REAL":
            return tree.NumberExpr(extent(word), Fraction(digits), is_single=digits != text)
        return tree.NumberExpr(extent(word), int(digits, 16 if "x" in digits else 10), False)

    def name(self, word: Token) -> tree.NameExpr:
        return named(word)

    def parenthesized(self, opening: Token, items: Items, closing: Token) -> tree.TupleExpr:
        return tree.TupleExpr(extent(opening, closing), items)

    def boolean(self, word: Token) -> tree.BooleanExpr:
        return tree.BooleanExpr(extent(word), word == "true")

    def string(self, word: Token) -> tree.StringExpr:
        return tree.StringExpr(extent(word), word[1:-1])

    def last(self, keyword: Token, name: Token) -> tree.LastExpr:
        return tree.LastExpr(extent(keyword, name), named(name))

    def cast(self, *parts: Any) -> tree.CastExpr:
        return tree.CastExpr(extent(*parts), parts[1], parts[3])

    def array(self, opening: Token, items: Items, closing: Token) -> tree.ArrayExpr:
        return tree.ArrayExpr(extent(opening, closing), items)

    def comprehension(self, *parts: Any) -> tree.ComprehensionExpr:
        return tree.ComprehensionExpr(extent(*parts), parts[1], parts[2])

    def loop(self, *parts: Any) -> tree.ForClause:
        return tree.ForClause(extent(*parts), lexeme(parts[1]), parts[3], parts[5])

    def callee(self, name: Token, *parts: Any) -> tuple[tree.Lexeme, Items]:
        return lexeme(name), only(tree.Expression, parts)

    def arguments(self, opening: Token, items: Items | None, closing: Token) -> tree.TupleExpr:
        return tree.TupleExpr(extent(opening, closing), items or [])

    def call(self, callee: tuple[tree.Lexeme, Items], arguments: Any) -> tree.CallExpr:
        return tree.CallExpr(extent(callee[0], arguments), *callee, arguments.items)

    def restart(self, *parts: Any) -> tree.CallExpr:
        _, _, (name, statics), _, condition, _, arguments = parts
        return tree.CallExpr(extent(*parts), name, statics, arguments.items, condition)

    def activate(self, *parts: Any) -> tree.CallExpr:
        _, _, (name, statics), every, sampler, _, arguments = parts
        sampled = [tree.WhenExpr(x.extent, lexeme(every), x, sampler) for x in arguments.items]
        return tree.CallExpr(extent(*parts), name, statics, sampled)

    def condact(self, *parts: Any) -> tree.CallExpr | tree.UnsupportedExpr:
        _, keyword, callee, _, sampler, _, _, defaults, _, arguments = parts
        if sampler.label.text != "true":
            return tree.UnsupportedExpr(sampler.extent, "defaults on any clock but `every c`")
        operands = [sampler.carrier, self.call(callee, arguments), *defaults]
        return tree.CallExpr(extent(*parts), tree.Lexeme(extent(keyword), "condact"), (), operands)

    def at_most_one(self, sign: Token, arguments: tree.TupleExpr) -> tree.CallExpr:
        return self.call((lexeme(sign), []), arguments)

    def positional_merge(self, *parts: Any) -> tree.MergeExpr:
        arms = [tree.Arm(extent(*items), None, _tupled(items)) for items in only(list, parts)]
        return tree.MergeExpr(extent(*parts), lexeme(parts[0]), named(parts[2]), arms)

    def merge(self, keyword: Token, carrier: Token, *arms: tree.Arm) -> tree.MergeExpr:
        return tree.MergeExpr(extent(keyword, *arms), lexeme(keyword), named(carrier), arms)

    def boolean_merge(self, keyword: Token, carrier: Token, *branches: Any) -> tree.MergeExpr:
        arms = [tree.Arm(branch.extent, None, branch) for branch in branches]
        return self.merge(keyword, carrier, *arms)

    def case(self, keyword: Token, subject: Any, _: Token, *arms: tree.Arm) -> tree.CaseExpr:
        return tree.CaseExpr(extent(keyword, *arms), lexeme(keyword), subject, arms)

    def arm(self, *parts: Any) -> tree.Arm:
        return tree.Arm(extent(*parts), parts[1], _tupled(parts[3]))
