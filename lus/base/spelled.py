"""Names for diagnostics, as their source spells them: `%wet` in IR, and maybe `wet` elsewhere.

The op or value that a name belongs to tells which source that is. Without one, it is IR.
"""

from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from lus.base.locations import IR_NOTATION, Notation, origin_of
from lus.base.names import name_of


def spelled(value: SSAValue) -> str:
    """A value's name."""
    location = None
    if isinstance(value, OpResult):
        location = value.op.location
    elif isinstance(value, BlockArgument):
        owner = value.block.parent_op()
        location = value.location if owner is None else owner.location
    return _notation(location).value_prefix + name_of(value)


def spelled_label(label: str, op: Operation | None) -> str:
    """The label of a port, in a message about `op`."""
    return _notation(op and op.location).value_prefix + label


def spelled_symbol(name: str, op: Operation) -> str:
    """The name of a node or function, in a message about `op`."""
    return _notation(op.location).symbol_prefix + name


def _notation(location: Attribute | None) -> Notation:
    origin = None if location is None else origin_of(location)
    return IR_NOTATION if origin is None else origin.source.notation
