"""The code generator's IR of a program, after any of its passes."""

import lusc
from lusc import pipeline
from lusc.codegen import Options, targets
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.translate.node import Translate


def code_after(name, text, target="avx2"):
    options = Options(targets.target(target), blocks=False)
    code = Translate("main", options).run(pipeline.lower(lusc.loads(text).module))
    for stage in pipeline.generating() if name != Translate.name else ():
        stage.run(code)
        if stage.name == name:
            break
    return code


def contractions(code):
    return [op for op in code.cycle.ops if isinstance(op, Contraction)]


def kinds(code):
    return [type(op).__name__ for op in code.cycle.ops]
