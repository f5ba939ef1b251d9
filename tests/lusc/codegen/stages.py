"""The code generator's IR of a program, after any of its passes."""

import lusc
from lusc import pipeline
from lusc.codegen import Options, targets
from lusc.codegen.ir.contraction import Contraction


def code_after(name, text, target="avx2"):
    """Runs the back end alone, without the pipeline's checks and optimizations."""
    options = Options(targets.target(target), blocks=False)
    code = pipeline.lower(lusc.loads(text).module)
    for stage in pipeline.generating("main", options):
        code = stage.run(code)
        if stage.name == name:
            return code
    raise KeyError(name)


def contractions(code):
    return [op for op in code.cycle.ops if isinstance(op, Contraction)]


def kinds(code):
    return [type(op).__name__ for op in code.cycle.ops]
