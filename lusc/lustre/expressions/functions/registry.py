"""The table of built-in functions, and how one reads its arguments."""

from collections.abc import Callable, Sequence

from lus.diagnostics import Code
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.conversions import ANY, unified, uniform
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.statics import integer_of
from lusc.lustre.core.terms import Flow, Term
from lusc.lustre.expressions.faults import as_a_whole
from lusc.lustre.expressions.tuples import arguments_of
from lusc.lustre.syntax import tree

BuiltIn = Callable[["BuiltInCall"], Term | list[Term]]

BUILT_INS: dict[str, BuiltIn] = {}
BY_ELEMENT: dict[str, int] = {}
"""The functions that work by element, with the number of arguments for which they do."""


def built_in(*names: str, by_element: int = 0) -> Callable[[BuiltIn], BuiltIn]:
    def register(function: BuiltIn) -> BuiltIn:
        for name in names:
            BUILT_INS[name] = function
            if by_element:
                BY_ELEMENT[name] = by_element
        return function

    return register


class BuiltInCall:
    """One call. A function takes its options off first, and then evaluates what is left."""

    def __init__(self, env: Environment, written: tree.CallExpr, is_cast: bool = False) -> None:
        self.written = written
        self.name = written.callee.text
        self.what = f"`{self.name}`"
        self.extent = written.extent
        self.arguments = list(written.arguments)
        self.statics = list(written.statics)
        is_by_element = is_cast or BY_ELEMENT.get(self.name) == len(self.arguments)
        self.env = env if is_by_element else as_a_whole(env)

    def option(self, name: str, position: int | None = None) -> tree.Expression | None:
        """Takes off the argument `name = e`, or else the last one if it is at `position`."""
        for argument in self.arguments:
            match argument:
                case tree.BinaryExpr(left=tree.NameExpr(text=word), operator=tree.Lexeme(text="=")):
                    if word == name and (argument is not self.arguments[0] or position == 0):
                        self.arguments.remove(argument)
                        return argument.right
        return self.arguments.pop() if len(self.arguments) - 1 == position else None

    def axis(self, position: int | None = None) -> int | None:
        written = self.option("axis", position)
        return None if written is None else integer_of(self.env, written, "an axis")

    def static(self, example: str) -> tree.Expression:
        """Takes off what stands between `<<` and `>>`."""
        if not self.statics:
            message = f"{self.what} is written `{self.name}<<{example}>>(…)`"
            raise self.env.error(Code.TYPE, message, self.written.callee)
        return self.statics.pop(0)

    def require(self, found: int, least: int, most: float | None = None) -> None:
        """Checks the number of arguments, and that nothing else is left over."""
        env = self.env
        if self.statics:
            message = f"{self.what} does not take {env.quote(self.statics[0])}"
            raise env.error(Code.TYPE, message, self.statics[0])
        if not least <= found <= (most or least):
            count = f"{'at least ' * (most is not None and found < least)}{least}"
            count = f"at most {most}" if most and found > most else count
            plural = "s" * (not count.endswith(" 1") and count != "1")
            message = f"{self.what} takes {count} value{plural}, but is given {found}"
            raise env.error(Code.TYPE, message, self.written)

    def terms(self, least: int, most: float | None = None) -> list[Term]:
        terms = arguments_of(self.env, self.arguments)
        self.require(len(terms), least, most)
        return terms

    def uniform(
        self,
        terms: Sequence[Term],
        build: Callable[..., Tensor],
        kinds: str = ANY,
        folds: bool = True,
    ) -> Term:
        """Returns `build(*tensors)`, which has the element type of the terms."""

        def from_flows(flows: list[Flow]) -> Tensor:
            return build(*(flow.tensor for flow in flows))

        return uniform(self.env, terms, self.extent, self.what, from_flows, kinds, folds)

    def typed(self, terms: Sequence[Term], build: Callable[..., Tensor], kinds: str) -> Flow:
        """Returns `build(*tensors)`, whose type is its own affair."""
        flows = unified(self.env, terms, self.what, kinds)
        with self.env.building(self.extent, flows):
            return Flow(build(*(flow.tensor for flow in flows)), self.extent)
