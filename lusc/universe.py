"""The entry point through which stock `xdsl-opt` finds the dialect and its passes."""

from xdsl.universe import Universe

from lus.ops import Lus
from lusc.passes import PASSES

UNIVERSE = Universe(
    all_dialects={Lus.name: lambda: Lus},
    all_passes={name: lambda stage=stage: stage for name, stage in PASSES.items()},
)
