"""The rules, by family: a StableHLO op and its operands enter one, and lus values leave.

Start with `base.py`, then `elementwise.py`.
"""

from lusc.importers.stablehlo.rules import (
    control,
    conversions,
    elementwise,
    fourier,
    indexing,
    matrices,
    normalization,
    products,
    reductions,
    shapes,
    sorting,
)
from lusc.importers.stablehlo.rules.base import Rule

RULES: dict[str, Rule] = {
    **control.RULES,
    **conversions.RULES,
    **elementwise.RULES,
    **fourier.RULES,
    **indexing.RULES,
    **matrices.RULES,
    **normalization.RULES,
    **products.RULES,
    **reductions.RULES,
    **shapes.RULES,
    **sorting.RULES,
}
