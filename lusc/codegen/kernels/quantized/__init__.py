"""An integer contraction as a quantized layer: the op enters, and facts about it leave. No C does.

Every family of integer kernels starts here. `layer` sorts the loops by their roles and reads the
weights, and `output_stage` finds the bias, the rescaling and the clamp in the epilogue.
"""

from lusc.codegen.kernels.quantized.layer import Border, QuantizedLayer, layer_of
from lusc.codegen.kernels.quantized.output_stage import OutputStage

__all__ = ["Border", "OutputStage", "QuantizedLayer", "layer_of"]
