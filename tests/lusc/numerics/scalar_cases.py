"""Every elementwise op at every type, on the values where implementations go wrong."""

from dataclasses import dataclass
from itertools import product

import ml_dtypes
import numpy as np

from lus.upstream.attributes import predicates
from tests.lusc.numerics.harness import DTYPES, FLOATS, INTEGERS, function_text


def bits(type):
    return 1 if type == "i1" else 8 * np.dtype(DTYPES[type]).itemsize


def samples(type):
    if type == "i1":
        return np.array([False, True])
    if type in INTEGERS:
        top, width = np.iinfo(DTYPES[type]).max, bits(type)
        values = [0, 1, -1, 2, -2, 3, 7, -7, width - 1, width, 100, top // 3, top, -top, -top - 1]
        return np.array(values, DTYPES[type])
    if type in FLOATS:
        info = ml_dtypes.finfo(DTYPES[type])
        values = [0, 0.1, 0.5, 0.75, 1, 1.5, 2.5, 3, 9.3, 127.9, 300, info.tiny, info.max, np.inf]
        magnitudes = np.array([float(value) for value in values])
        return np.array([*magnitudes, *-magnitudes, np.nan]).astype(DTYPES[type])
    return np.array([1 + 2j, -0.5 + 0.25j, 3 - 1j, -2 - 0.125j, 0.3 + 0.7j], DTYPES[type])


@dataclass(frozen=True)
class Case:
    op: str
    inputs: tuple
    outputs: tuple
    properties: str = ""
    ulps: int = 0

    def __str__(self):
        return f"{self.op} {self.properties} {self.inputs} -> {self.outputs}"

    @property
    def statement(self):
        """In generic form, from `%x0`, `%x1`, … to `%y0`, …"""
        operands = ", ".join(f"%x{n}" for n in range(len(self.inputs)))
        results = ", ".join(f"%y{n}" for n in range(len(self.outputs)))
        types = f"({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})"
        properties = self.properties and f"<{{{self.properties}}}>"
        return f'{results} = "{self.op}"({operands}) {properties} : {types}'

    def arguments(self):
        """An array for each operand, which together hold every combination of samples."""
        pools = [samples(type) for type in self.inputs]
        pools = (
            [pool[::2] for pool in pools] if len(pools) > 2 and "i1" not in self.inputs else pools
        )
        return [grid.ravel() for grid in np.meshgrid(*pools)]

    def on_scalars(self, name):
        renamed = self.statement.partition(" = ")[2].replace("%x0", "%a").replace("%x1", "%b")
        results = f"%r:{len(self.outputs)}" if len(self.outputs) > 1 else "%r"
        body = f"{results} = {renamed.replace('%x2', '%c')}"
        return function_text(name, self.inputs, self.outputs, body)

    def in_a_loop(self, name, length):
        """The op as the body of a `linalg.generic`, over tensors of `length`."""
        inputs, outputs = (
            [f"tensor<{length}x{t}>" for t in ts] for ts in (self.inputs, self.outputs)
        )
        count = range(len(outputs))
        maps = ", ".join(["affine_map<(i) -> (i)>"] * len(inputs + outputs))
        elements = [f"%x{n}: {t}" for n, t in enumerate(self.inputs)]
        elements += [f"%o{n}: {t}" for n, t in enumerate(self.outputs)]
        body = (
            "".join(f"%e{n} = tensor.empty() : {outputs[n]}\n" for n in count)
            + f"""
            {"%r:2" if len(outputs) > 1 else "%r"} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
                ins({", ".join(["%a", "%b", "%c"][: len(inputs)])} : {", ".join(inputs)})
                outs({", ".join(f"%e{n}" for n in count)} : {", ".join(outputs)}) {{
            ^body({", ".join(elements)}):
              {self.statement}
              linalg.yield {", ".join(f"%y{n}" for n in count)} : {", ".join(self.outputs)}
            }} -> ({", ".join(outputs)})"""
        )
        return function_text(name, inputs, outputs, body)


def _like(dialect, names, arity, type, ulps=0):
    return [Case(f"{dialect}.{name}", (type,) * arity, (type,), "", ulps) for name in names.split()]


def _comparisons(op, type):
    numbers = range(len(predicates(op)))
    return [Case(op, (type, type), ("i1",), f"predicate = {n} : i64") for n in numbers]


def _casts(names, source, targets):
    return [Case(f"arith.{n}", (source,), (t,)) for n, t in product(names.split(), targets)]


def integer_cases(type):
    sized = [other for other in INTEGERS if other != "index"]
    cases = _like("arith", "addi subi muli andi ori xori maxsi minsi maxui minui", 2, type)
    cases += _like("arith", "divsi divui ceildivsi ceildivui floordivsi remsi remui", 2, type)
    cases += _like("arith", "shli shrsi shrui", 2, type) + _comparisons("arith.cmpi", type)
    cases += [Case("arith.select", ("i1", type, type), (type,))]
    if type == "index":
        return cases + _casts("index_cast index_castui", type, sized)
    cases += _like("math", "absi ctlz cttz ctpop", 1, type) + _like("math", "ipowi", 2, type)
    cases += [Case(f"arith.mul{s}i_extended", (type, type), (type, type)) for s in "su"]
    cases += [Case("arith.addui_extended", (type, type), (type, "i1"))]
    cases += _casts("extsi extui", type, [t for t in sized if bits(t) > bits(type)])
    cases += _casts("trunci", type, [t for t in sized if bits(t) < bits(type)])
    cases += _casts("bitcast", type, [t for t in FLOATS if bits(t) == bits(type)])
    cases += _casts("index_cast index_castui", type, ["index"])
    return cases + _casts("sitofp uitofp", type, FLOATS)


def float_cases(type):
    cases = _like("arith", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf", 2, type)
    cases += _like("arith", "negf", 1, type) + _comparisons("arith.cmpf", type)
    cases += _like("math", "absf ceil floor trunc round roundeven sqrt", 1, type)
    cases += _like("math", "copysign", 2, type) + _like("math", "clampf fma", 3, type)
    cases += _like(
        "math", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", 1, type, 4
    )
    cases += _like("math", "exp exp2 expm1 log log2 log10 log1p cbrt rsqrt erf erfc", 1, type, 4)
    cases += _like("math", "atan2 powf", 2, type, 4)
    cases += [Case("math.sincos", (type,), (type, type), ulps=4)]
    cases += [Case("math.fpowi", (type, "i32"), (type,), ulps=4)]
    cases += [
        Case(f"math.is{kind}", (type,), ("i1",)) for kind in ("nan", "inf", "finite", "normal")
    ]
    cases += [Case("arith.select", ("i1", type, type), (type,))]
    cases += _casts("extf", type, [t for t in FLOATS if bits(t) > bits(type)])
    cases += _casts("truncf", type, [t for t in FLOATS if bits(t) < bits(type)])
    cases += _casts("bitcast", type, [f"i{bits(type)}"])
    return cases + _casts("fptosi fptoui", type, [t for t in INTEGERS if t != "index"])


def complex_cases(type):
    real = type[8:-1]
    cases = _like("complex", "add sub", 2, type) + _like("complex", "neg conj", 1, type)
    cases += _like("complex", "mul div pow atan2", 2, type, 16)
    cases += _like("complex", "exp expm1 log log1p sqrt rsqrt sin cos tan tanh sign", 1, type, 16)
    cases += [Case(f"complex.{name}", (type,), (real,), ulps=4) for name in ("abs", "angle")]
    cases += [Case(f"complex.{name}", (type,), (real,)) for name in ("re", "im")]
    cases += [Case(f"complex.{name}", (type, type), ("i1",)) for name in ("eq", "neq")]
    return [*cases, Case("arith.select", ("i1", type, type), (type,))]


def cases_of(type):
    if type in INTEGERS:
        return integer_cases(type)
    return float_cases(type) if type in FLOATS else complex_cases(type)


def faults(case, arguments):
    """Where the language stops the run."""
    name, type = case.op.partition(".")[2], case.inputs[0]
    if type not in INTEGERS or not ("div" in name or "rem" in name or name == "ipowi"):
        return np.zeros(len(arguments[0]), bool)
    a, b = (-x.astype(int) if type == "i1" else x for x in arguments)
    if name == "ipowi":
        return (a == 0) & (b < 0)
    overflows = (a == -(2 ** (bits(type) - 1))) & (b == -1)
    return (b == 0) | (overflows & name.endswith("divsi"))
