"""What a row of a dialect's table says of an op, and the checks that follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException

from lus.base.names import op_name
from lus.upstream.checks import Constraint, counted, fail
from lus.upstream.syntax import Syntax

CACHED_MAPS = "linalg.memoized_indexing_maps"
"""MLIR prints this cache in generic form, and would trust it even when it is stale."""


class AtLeast(int):
    """A count of operands, results or regions that may be exceeded."""


ANY = AtLeast(0)


@dataclass(frozen=True)
class OpDefinition:
    """One op: its syntax, its counts, its properties and its verifier."""

    syntax: Syntax
    check: Callable[[Operation], object]
    """Runs once the counts and the kinds of the properties are known to be right."""
    operands: int
    results: int = 1
    regions: int = 0
    required: Mapping[str, Constraint] = field(default_factory=dict)
    optional: Mapping[str, Constraint] = field(default_factory=dict)
    parents: Callable[[str], bool] | None = None
    """For a terminator: whether it may end a region of the op of that name."""
    runs: bool = True
    """Whether `run` and `compile` cover the op."""
    pure: bool = True
    """Whether the op has the trait `Pure`, besides the traits of xDSL's class."""
    unsound_traits: tuple[type[OpTrait], ...] = ()
    """The traits of xDSL's class whose rewrites go wrong on operands that MLIR allows."""
    mixins: tuple[type[Operation], ...] = ()
    """Classes that override methods of xDSL's class."""
    stores_defaults: bool = False
    """Whether flags that are left out are stored as empty, and so shown in generic form."""

    def claim_properties(
        self, attributes: dict[str, Attribute], properties: dict[str, Attribute]
    ) -> None:
        """Moves the op's properties out of its attribute dictionary, where text may put them."""
        attributes.pop(CACHED_MAPS, None)
        if CACHED_MAPS in self.optional:
            properties.pop(CACHED_MAPS, None)
        for name in list(attributes):
            if name in self.required or name in self.optional:
                properties.setdefault(name, attributes.pop(name))

    def verify(self, op: Operation) -> None:
        self.verify_outline(op)
        self.check(op)

    def has_custom_form(self, op: Operation) -> bool:
        """Tells whether the custom form keeps all of `op`. It would hide an invalid op's faults."""
        try:
            self.verify(op)
        except VerifyException:
            return False
        return self.syntax.can_print(op)

    def verify_outline(self, op: Operation) -> None:
        """Checks the counts, the kinds of the properties, and a terminator's place."""
        _check_count(op, "operand", len(op.operands), self.operands)
        _check_count(op, "result", len(op.results), self.results)
        _check_count(op, "region", len(op.regions), self.regions)
        if op._successors:
            fail(f"{op.name} cannot branch to a block")
        for name, value in op.properties.items():
            kind = self.optional.get(name) or self.required.get(name)
            if kind is None:
                fail(f"{op.name} has no property `{name}`")
            if not kind.holds(value):
                fail(f"the `{name}` of {op.name} must be {kind.description}")
        for name, kind in self.required.items():
            if name not in op.properties:
                fail(f"{op.name} needs `{name}`, {kind.description}")
        if self.parents is not None:
            parent = op.parent_op()
            if parent is not None and not self.parents(op_name(parent)):
                fail(f"{op.name} cannot end a region of {op_name(parent)}")
            if op.next_op is not None:
                fail(f"{op.name} must be the last op of its block")


def _check_count(op: Operation, noun: str, found: int, wanted: int) -> None:
    if found != wanted and not (isinstance(wanted, AtLeast) and found > wanted):
        least = "at least " if isinstance(wanted, AtLeast) else ""
        fail(f"{op.name} has {least}{counted(wanted, noun)}, not {found}")
