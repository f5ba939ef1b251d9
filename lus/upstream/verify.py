"""Verifies one op by its name, whatever its class."""

from xdsl.ir import Operation

from lus.upstream.checks import fail
from lus.upstream.definition import CACHED_MAPS
from lus.upstream.tables import definition_of


def verify_op(op: Operation) -> None:
    """Verifies an op, but not those nested in it. Raises VerifyException, worded for users.

    Back ends may trust an upstream op that passed: its counts, types, shapes, properties, region
    arguments and yields agree, and its static indices are in range.
    """
    for name in op.attributes:
        if name.startswith("linalg.") and name != CACHED_MAPS:
            fail(f"the linalg dialect has no attribute `{name}`")
    definition = definition_of(op.name)
    if definition is None:
        op.verify_()
    else:
        definition.verify(op)
