"""Native code against the reference interpreter: each upstream op, at each type, on edge values.

Many cases are those on which tests/lusc/numerics holds the interpreter to MLIR. Elementwise ops on
every pair of edge values are in tests/lusc/codegen/test_elementwise.py.
"""

import re
from pathlib import Path

import numpy as np
import pytest

import lusc
from lus.arrays import to_attr
from lus.base.types import ELEMENT_BYTES, element_of, shape_of, tensor
from lus.upstream.tables import is_upstream, op_names
from tests.lus.upstream import corpus
from tests.lusc.codegen.test_elementwise import all_cases
from tests.lusc.numerics.harness import (
    DTYPES,
    FLOATS,
    INTEGERS,
    Functions,
    assert_same,
    flushed,
    function_text,
)
from tests.lusc.numerics.scalar_cases import Case, bits, cases_of, faults, samples
from tests.lusc.numerics.test_rules import OUT_OF_RANGE
from tests.support import tool

HERE = Path(__file__).parent
EVERY_TYPE = (HERE / "every_type.mlir").read_text()
LOOP_NESTS = (HERE / "numerics" / "programs.mlir").read_text()
SPECIALS = [0.0, -0.0, 1.0, -2.5, 1e-30, 3e30, np.inf, -np.inf, np.nan]
LENGTH = 37
"""Of tensors: two of the widest vectors of f32, and a part of one."""


class Node:
    """A node of many independent equations, so that one build tries them all."""

    def __init__(self, functions=""):
        self.functions, self.inputs, self.outputs, self.lines = functions, {}, {}, []
        self.trace = {}

    def input(self, type, values, own=False):
        """Equations that ask for the same values share a port, unless it is to be their `own`."""
        key = (type, len(self.inputs) if own else values.tobytes())
        label = self.inputs.setdefault(key, f"x{len(self.inputs)}")
        self.trace[label] = values
        return f"%{label}"

    def equation(self, text, types):
        """The labels of the outputs."""
        labels = [f"y{len(self.outputs) + n}" for n in range(len(types))]
        self.outputs.update(zip(labels, types, strict=True))
        self.lines.append(f"{', '.join(f'%{label}' for label in labels)} = {text}")
        return labels

    def apply(self, case, operands, shape=None):
        inputs, outputs = ([shaped(t, shape) for t in ts] for ts in (case.inputs, case.outputs))
        types = f"({', '.join(inputs)}) -> ({', '.join(outputs)})"
        if shape and case.op.startswith("complex."):  # MLIR has these on scalars only.
            name = f"f{len(self.outputs)}"
            self.functions += case.in_a_loop(name, shape)
            return self.equation(f"func.call @{name}({', '.join(operands)}) : {types}", outputs)
        properties = case.properties and f"<{{{case.properties}}}>"
        return self.equation(f'"{case.op}"({", ".join(operands)}) {properties} : {types}', outputs)

    def instances(self):
        """Native, then reference."""
        tool("cc")
        inputs = ", ".join(f"%{label}: {type}" for (type, _), label in self.inputs.items())
        outputs = [f"%{label}: {type}" for label, type in self.outputs.items()]
        body = "\n".join([*self.lines, f"lus.yield({', '.join(outputs)})"])
        text = (
            f"{self.functions}\nlus.node @main({inputs}) -> ({', '.join(outputs)}) {{\n{body}\n}}"
        )
        program = lusc.loads(text)
        return [program.instantiate(backend=name) for name in ("native", "reference")]

    def run(self):
        runs = (instance.run(self.trace) for instance in self.instances())
        return [{label: stream.values for label, stream in run.items()} for run in runs]


def shaped(type, shape):
    return f"tensor<{shape}x{type}>" if shape else type


def arbitrary(random, type, count):
    """Of every size, but never subnormal where a processor may flush that."""
    if type.startswith("complex"):
        return (random.standard_normal((count, 2)) @ [1, 1j]).astype(DTYPES[type])
    if type == "i1":
        return random.random(count) < 0.5
    values = np.frombuffer(random.bytes(count * bits(type) // 8), DTYPES[type]).copy()
    if type in INTEGERS:
        return values >> random.integers(0, bits(type), count).astype(values.dtype)
    values[::2] = (random.standard_normal(count) * 4.0 ** random.integers(-3, 5, count))[::2]
    with np.errstate(invalid="ignore"):
        values[np.isnan(values)] = np.nan  # C libraries disagree on signalling ones.
    return values if type == "f16" else flushed(values)


def arguments_for(case, count):
    """None that fault."""
    random = np.random.default_rng(0)
    arguments = [arbitrary(random, type, count) for type in case.inputs]
    safe = np.flatnonzero(~faults(case, arguments))
    return [x[np.resize(safe, count)] for x in arguments]


def without_subnormals(x):
    return flushed(x.view(x.real.dtype)).view(x.dtype)


def assert_all_same(checks, native, reference):
    """Reports every case that differs, not just the first."""
    failures = []
    for case, labels, arguments in checks:
        for label in labels:
            ours, theirs = (without_subnormals(run[label].ravel()) for run in (native, reference))
            try:
                assert_same(ours, theirs, case.ulps, str(case), arguments)
            except AssertionError as failure:
                failures.append(" ".join(str(failure).partition("\nassert")[0].split()))
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize(
    ("type", "length"), [*((type, None) for type in DTYPES), ("i32", LENGTH), ("f32", LENGTH)]
)
def test_elementwise_ops_on_arbitrary_values(type, length):
    node, checks, count = Node(), [], 150 * (length or 1)
    for case in all_cases(type):
        arguments = arguments_for(case, count)
        operands = [
            node.input(shaped(t, length), x.reshape(-1, length) if length else x)
            for t, x in zip(case.inputs, arguments, strict=True)
        ]
        checks.append((case, node.apply(case, operands, length), arguments))
    assert_all_same(checks, *node.run())


@pytest.mark.parametrize("type", ["complex<f32>", "complex<f64>"])
def test_complex_ops_on_zeros_infinities_and_extremes(type):
    parts = np.stack(np.meshgrid(SPECIALS, SPECIALS), -1).astype(type.replace("f", "float")[8:-1])
    node, checks, values = Node(), [], parts.view(DTYPES[type]).ravel()
    for case in cases_of(type):
        # These are formulas, whose overflows and cuts depend on how they are grouped and fused.
        if set(case.inputs) == {type} and not case.op.endswith(("mul", "pow", "atan2")):
            arguments = [grid.ravel() for grid in np.meshgrid(values, values)][: len(case.inputs)]
            operands = [node.input(shaped(type, 9), x.reshape(-1, 9)) for x in arguments]
            checks.append((case, node.apply(case, operands, 9), arguments))
    assert_all_same(checks, *node.run())


def constant(node, values, type):
    element = next(element for element in ELEMENT_BYTES if str(element) == type)
    data = to_attr(values, tensor(np.shape(values), element)).data.data
    name, whole = f"%k{len(node.lines)}", shaped(type, len(values))
    text = str(np.asarray(values).tolist()).lower() if type == "i1" else f'"0x{data.hex()}"'
    node.lines.append(f"{name} = arith.constant dense<{text}> : {whole}")
    return name


@pytest.mark.parametrize("type", ["i64", "f32"])
def test_a_constant_operand_is_simplified_exactly(type):
    """`x * 0` is not 0, `x + 0` is not `x`, and C must be able to spell every constant."""
    node, checks, x = Node(), [], samples(type)
    numbers = [0, -0.0, 1, 2, 0.5, -np.inf, np.nan] if type in FLOATS else [0, 1, -1, 8, x.min()]
    variable = node.input(shaped(type, len(x)), x[None])
    for number in numbers:
        k = np.full_like(x, number)
        name = constant(node, k, type)
        for case in cases_of(type):
            if case.inputs != (type, type) or case.properties.endswith(("0 : i64", "1 : i64")):
                continue
            for operands, arguments in (([variable, name], [x, k]), ([name, variable], [k, x])):
                if not faults(case, arguments).any():
                    checks.append((case, node.apply(case, operands, len(x)), arguments))
    assert_all_same(checks, *node.run())


def test_constants_keep_their_bits():
    node, expected = Node(), {}
    for type in DTYPES:
        values = samples(type)
        whole, table = shaped(type, len(values)), constant(node, values, type)
        at = node.input("index", np.arange(30) % len(values))
        [label] = node.equation(f"tensor.extract {table}[{at}] : {whole}", [type])
        expected[label] = np.resize(values, 30)
        for n, value in enumerate(values):
            node.lines.append(f"{table}.{n} = arith.constant {n} : index")
            [label] = node.equation(f"tensor.extract {table}[{table}.{n}] : {whole}", [type])
            expected[label] = np.full(30, value)
    for run in node.run():
        for label, values in expected.items():
            assert_same(run[label], values, context=label)


def assert_functions_agree(text, draw, ulps=0):
    """Calls each function on eight sets of arguments from `draw(random, name, type, shape)`."""
    node, checks, random = Node(text), [], np.random.default_rng(0)
    for name, type in Functions(text).types.items():
        operands = [
            node.input(str(t), draw(random, name, str(element_of(t)), (8, *shape_of(t))))
            for t in type.inputs
        ]
        call = f"func.call @{name}({', '.join(operands)}) : {type}"
        labels = node.equation(call, [str(t) for t in type.outputs])
        checks.append((Case(f"@{name}", (), (), ulps=ulps), labels, ()))
    assert_all_same(checks, *node.run())


def small_numbers(random, _name, type, shape, low=-2, high=3):
    if type in ("index", "i1"):
        return random.integers(0, 3 if type == "index" else 2, shape).astype(DTYPES[type])
    real, imaginary = random.integers(low, high, (2, *shape))
    return (real + 1j * imaginary if "complex" in type else real).astype(DTYPES[type])


@pytest.mark.parametrize("type", DTYPES)
def test_tensor_ops_loop_nests_and_control_flow(type):
    def draw(random, name, element, shape):
        if name.startswith("sums") or element == "index" or "complex" in element:
            return small_numbers(random, name, element, shape)
        # Rare, or every maximum would be the one edge value that beats all others.
        edges = random.choice(samples(element), shape)
        return np.where(
            random.random(shape) < 0.15, edges, small_numbers(random, name, element, shape)
        )

    ops = ("complex.add", "complex.mul", "complex.sub")
    if type in FLOATS:
        ops = ("arith.addf", "arith.mulf", "arith.maximumf")
    elif type in INTEGERS:
        ops = ("arith.addi", "arith.muli", "arith.maxsi")
    words = dict(zip(("T", "ADD", "MUL", "MAX"), (type, *ops), strict=True))
    text = re.sub(r"(?:\b|(?<=x))(T|ADD|MUL|MAX)\b", lambda match: words[match[1]], EVERY_TYPE)
    if type == "index":  # linalg's named ops do no arithmetic on it.
        text = text.partition("func.func @sums_of_products")[0]
    assert_functions_agree(text, draw)


def test_awkward_loop_nests():
    assert_functions_agree(LOOP_NESTS, small_numbers)


def named_ops():
    """The corpus's functions, made to return what they compute."""
    for text in corpus.named_linalg():
        type = re.search(r'"test.use"\(%r\) : \((.*)\) -> \(\)', text)
        text = text.replace(f"{type[0]}\n  return", f"func.return %r : {type[1]}")
        yield text.replace(") {\n", f") -> {type[1]} {{\n", 1)
    for type in FLOATS:
        whole = f"tensor<3x37x{type}>"
        for axis in (0, 1):
            softmax = f"linalg.softmax dimension({axis}) ins(%a : {whole}) outs(%a : {whole})"
            yield function_text("f", [whole], [whole], f"%r = {softmax} -> {whole}")
    cast = "%r = tensor.bitcast %a : tensor<5xf32> to tensor<5xi32>"
    yield function_text("f", ["tensor<5xf32>"], ["tensor<5xi32>"], cast)
    sum = "%k = complex.constant [1.5 : f32, -2.0 : f32] : complex<f32>\n%r = complex.add %a, %k"
    yield function_text("f", ["complex<f32>"], ["complex<f32>"], f"{sum} : complex<f32>")


def test_named_linalg_ops():
    def positive(random, name, type, shape):
        return small_numbers(random, name, type, shape, 1, 9)

    assert_functions_agree(corpus.module_of(named_ops()), positive, ulps=8)


def fault_on(instance, inputs):
    instance.reset()
    try:
        instance.step(inputs)
    except lusc.Fault as fault:
        return fault.diagnostics[0].span.line
    return None


def assert_same_faults(node, trials):
    """Each trial changes some inputs from those of the trace's one cycle, where nothing faults."""
    native, reference = node.instances()
    safe = {label: values[0] for label, values in node.trace.items()}
    for changes, is_fault in trials:
        line = fault_on(reference, safe | changes)
        assert (line is not None, fault_on(native, safe | changes)) == (is_fault, line), changes


@pytest.mark.parametrize("length", [None, LENGTH], ids=["scalar", "tensor"])
def test_bad_divisions_fault_at_the_same_op(length):
    node, trials = Node(), []
    for case in (case for type in INTEGERS for case in cases_of(type)):
        arguments = case.arguments()
        is_fault = faults(case, arguments)
        if not is_fault.any():
            continue
        safe = [np.full(length or (), x[~is_fault][0]) for x in arguments]
        types = [shaped(type, length) for type in case.inputs]
        operands = [node.input(t, x[None], own=True) for t, x in zip(types, safe, strict=True)]
        node.apply(case, operands, length)
        for n, row in enumerate(np.flatnonzero(is_fault)):
            bad = [x.copy() for x in safe]
            for x, values in zip(bad, arguments, strict=True):
                x.flat[-1 - 7 * n % x.size] = values[row]
            trials.append(({name[1:]: x for name, x in zip(operands, bad, strict=True)}, True))
    assert_same_faults(node, trials)


def test_places_out_of_range_fault_at_the_same_op():
    node, trials = Node(), []
    constants = """%t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
        %s = arith.constant dense<[5, 6]> : tensor<2xi32>
        %v = arith.constant 7 : i32\n"""
    for n, (statement, type, good, bad) in enumerate(OUT_OF_RANGE.values()):
        node.functions += function_text(f"f{n}", ["index"], [type], constants + statement)
        at = node.input("index", np.int64(good[:1]), own=True)
        node.equation(f"func.call @f{n}({at}) : (index) -> {type}", [type])
        trials += [({at[1:]: place}, place in bad) for place in (*good, *bad)]
        trials.append(({at[1:]: -(2**63)}, True))
    assert_same_faults(node, trials)


def test_no_op_is_left_out():
    texts = [EVERY_TYPE, LOOP_NESTS, *named_ops(), *(case[0] for case in OUT_OF_RANGE.values())]
    used = set(re.findall(r"[a-z]+\.\w+", " ".join(texts)))
    used |= {case.op for type in DTYPES for case in all_cases(type)}
    assert [name for name in op_names() if is_upstream(name) and name not in used] == []
