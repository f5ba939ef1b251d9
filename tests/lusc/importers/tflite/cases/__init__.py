from tests.lusc.importers.tflite.cases import elementwise, layers, moving
from tests.lusc.importers.tflite.cases.table import CASES

__all__ = ["CASES", "elementwise", "layers", "moving"]
