"""The ops of the lus dialect: operands and attributes enter, and ops that verify and print leave.

Start with `node.py`, then `delays.py` and `sampling.py`. `lus_context` registers them with xDSL.
"""

from xdsl.context import Context
from xdsl.ir import Dialect

from lus.ops.assertions import AssertionOp, AssumeOp, CheckOp
from lus.ops.attributes import ClockAttr
from lus.ops.base import LusOp, StatefulOp
from lus.ops.delay_line import DelayOp
from lus.ops.delays import ArrowOp, CurrentOp, FbyOp, KPeriodicOp, PreOp, WindowOp
from lus.ops.instance import InstanceOp
from lus.ops.library import CompositeOp, IncludeOp, WeightsOp
from lus.ops.node import NodeOp, YieldOp
from lus.ops.sampling import MergeOp, WhenOp
from lus.ops.stated_clocks import OnClockOp, SubclockOp
from lus.upstream.context import make_context

__all__ = [
    "ArrowOp",
    "AssertionOp",
    "AssumeOp",
    "CheckOp",
    "CompositeOp",
    "CurrentOp",
    "DelayOp",
    "FbyOp",
    "IncludeOp",
    "InstanceOp",
    "KPeriodicOp",
    "Lus",
    "LusOp",
    "MergeOp",
    "NodeOp",
    "OnClockOp",
    "PreOp",
    "StatefulOp",
    "SubclockOp",
    "WeightsOp",
    "WhenOp",
    "WindowOp",
    "YieldOp",
    "lus_context",
]

Lus = Dialect(
    "lus",
    [
        ArrowOp,
        AssumeOp,
        CheckOp,
        CompositeOp,
        CurrentOp,
        DelayOp,
        FbyOp,
        IncludeOp,
        InstanceOp,
        KPeriodicOp,
        MergeOp,
        NodeOp,
        OnClockOp,
        PreOp,
        SubclockOp,
        WeightsOp,
        WhenOp,
        WindowOp,
        YieldOp,
    ],
    [ClockAttr],
)


def lus_context() -> Context:
    """A context with lus and the upstream dialects, which also takes unknown ops."""
    context = make_context()
    context.load_dialect(Lus)
    return context
