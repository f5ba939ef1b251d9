"""The dialect and its passes by name, for `lusc opt` and for stock `xdsl-opt`."""

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.universe import Universe

from lus.analysis.top_node import top_node
from lus.ops import Lus
from lusc import pipeline
from lusc.codegen import Options, targets
from lusc.support.stock_driver import watched_dialect
from lusc.transforms.blocks.passes import AddBlockStep
from lusc.transforms.convolutions import FindFfts
from lusc.transforms.quantization import INTEGER_LAYERS
from lusc.transforms.streaming import GathersToStrides, OpenComposites
from lusc.transforms.windows import FindWindows


@dataclass(frozen=True)
class LowerBlocks(AddBlockStep):
    """Optimizes and lowers as `lusc compile` does, with a step over blocks where that gains."""

    name = "lus-lower-blocks"

    def transform(self, module: ModuleOp) -> None:
        node = top_node(module, self.node).sym_name.data
        vectors = {"vector_bytes": self.vector_bytes, "fma_bits": self.fma_bits}
        options = Options(replace(targets.target("avx2"), **vectors))
        for stage in (*pipeline.optimizing(node, options), *pipeline.lowering()):
            stage.transform(module)


_EVERY_PASS = Options(targets.target("avx2"), labels_state=True)
"""Options under which the pipeline leaves no pass out."""

_ON_MODULES = pipeline.Check(), *pipeline.optimizing("main", _EVERY_PASS), *pipeline.lowering()
_IN_PIPELINE = [type(stage) for stage in _ON_MODULES]

PASSES: dict[str, type[ModulePass]] = {
    stage.name: stage
    for stage in (
        *_IN_PIPELINE,
        LowerBlocks,
        FindFfts,
        pipeline.InferClocks,
        FindWindows,
        OpenComposites,
        GathersToStrides,
        *INTEGER_LAYERS,
    )
}

UNIVERSE = Universe(
    all_dialects={Lus.name: watched_dialect},
    all_passes={name: lambda stage=stage: stage for name, stage in PASSES.items()},
)
