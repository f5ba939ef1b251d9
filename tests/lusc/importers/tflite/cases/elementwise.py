"""Ops that treat each element alone."""

import numpy as np

from tests.lusc.importers.tflite.cases.table import activation, case
from tests.lusc.importers.tflite.harness import random_values

SHAPE = [2, 3, 8, 16]


def partner(m):
    """Draws a shape that broadcasts to `SHAPE`."""
    return m.choice(SHAPE, SHAPE, [16], [1], [2, 1, 8, 1])


def at_least(m, x, low):
    """Raises `x` to `low` steps above its zero point."""
    floor = m.constant([x.zero_point + low], x.type, x.scale, x.zero_point)
    return m.op("MAXIMUM", [x, floor], m.like(x))


@case("ADD SUB MUL", "float32 int8 int16")
@case("ADD MUL", "int32")
def arithmetic(m, name, type):
    inputs = [m.input(SHAPE, type), m.input(partner(m), type)][:: m.choice(1, -1)]
    y = m.tensor(SHAPE, type)
    fused = 0 if (name, type) == ("ADD", "int32") else activation(m)
    return m.op(name, inputs, y, name.title(), fused_activation_function=fused)


@case("DIV", "float32 int8 int32")
def division(m, name, type):
    x = m.input(SHAPE, type)
    like = m.tensor([], type)
    values = random_values(m.rng, partner(m), type)
    y = m.constant(
        np.where(values == like.zero_point, values - 1, values), type, like.scale, like.zero_point
    )
    # A coarser result makes tflite-micro shift by more than 31 bits, which C leaves undefined.
    z = m.tensor(SHAPE, type, x.scale and x.scale / y.scale / m.scale(130, 500))
    return m.op(name, [x, y], z, "Div", fused_activation_function=activation(m))


@case("FLOOR_DIV FLOOR_MOD", "float32")
def flooring(m, name, type):
    y = m.constant(m.rng.choice([-7, -2.5, 1.5, 3], partner(m)), type)
    return m.op(name, [m.input(SHAPE, type), y], m.tensor(SHAPE, type))


@case("SQUARED_DIFFERENCE", "float32 int8 int16 int32")
@case("PRELU", "float32 int8")
def rescaling_pair(m, name, type):
    return m.op(name, [m.input(SHAPE, type), m.input(partner(m), type)], m.tensor(SHAPE, type))


@case("PRELU", "int16")
def wide_prelu(m, name, type):
    return m.op(name, [m.input(SHAPE, type), m.input([16], "int8")], m.tensor(SHAPE, type))


@case("MAXIMUM MINIMUM", "float32 int8 int16 int32 int64")
@case("LOGICAL_AND LOGICAL_OR", "bool")
def plain_pair(m, name, type):
    x = m.input(SHAPE, type)
    return m.op(name, [x, m.input(partner(m), type, x.scale, x.zero_point)], m.like(x))


@case("POW", "float32")
def power(m, name, type):
    return m.op(
        name, [at_least(m, m.input(SHAPE, type), 0.1), m.input([16], type)], m.tensor(SHAPE, type)
    )


@case("ADD_N", "float32 int8")
def sum_of_many(m, name, type):
    x = m.input(SHAPE, type)
    others = [m.input(SHAPE, type, x.scale, x.zero_point) for _ in range(m.between(1, 3))]
    return m.op(name, [x, *others], m.tensor(SHAPE, type))


@case("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", "float32 int8 int32")
def comparison(m, name, type):
    return m.op(name, [m.input(SHAPE, type), m.input(partner(m), type)], m.tensor(SHAPE, "bool"))


@case("SELECT_V2", "float32 int8 int16")
@case("SELECT", "float32")
def choice(m, name, type):
    flags = m.input(partner(m) if name == "SELECT_V2" else m.choice(SHAPE, SHAPE[:1]), "bool")
    x = m.input(SHAPE, type)
    return m.op(name, [flags, x, m.input(SHAPE, type, x.scale, x.zero_point)], m.like(x))


@case("ABS RELU RELU6", "float32 int8 int16")
@case("ELU HARD_SWISH", "float32 int8")
@case("CEIL COS EXP FLOOR NEG ROUND SIN SQUARE RELU_N1_TO_1 RELU_0_TO_1", "float32")
@case("LOGICAL_NOT", "bool")
def function(m, name, type):
    return m.op(name, [m.input(SHAPE, type)], m.tensor(SHAPE, type))


@case("LOG SQRT", "float32")
@case("RSQRT", "float32 int8 int16")
def function_of_positives(m, name, type):
    x = at_least(m, m.input(SHAPE, type), 0.01 if type == "float32" else 0)
    return m.op(name, [x], m.tensor(SHAPE, type))


@case("GELU", "float32")
def gelu(m, name, type):
    return m.op(
        name,
        [m.input(SHAPE, type)],
        m.tensor(SHAPE, type),
        "Gelu",
        approximate=m.choice(True, False),
    )


@case("LEAKY_RELU", "float32 int8 int16")
def leaky(m, name, type):
    return m.op(
        name, [m.input(SHAPE, type)], m.tensor(SHAPE, type), "LeakyRelu", alpha=m.scale(0.01, 2)
    )


@case("LOGISTIC TANH", "float32 int8 int16")
def sigmoid(m, name, type):
    if type == "int16":
        x = m.input(SHAPE, type, m.choice(2**-12, 2**-11, m.scale(1e-5, 1e-2), m.scale(1e-4, 1e-3)))
        return m.op(name, [x], m.tensor(SHAPE, type, 2**-15))
    x = m.input(SHAPE, type, m.choice(m.scale(0.002, 0.2), m.scale(1e-9, 100)))
    return m.op(
        name, [x], m.tensor(SHAPE, type, *((2**-7, 0) if name == "TANH" else (2**-8, -128)))
    )


@case("QUANTIZE", "float32 int8 uint8 int16 int32")
def quantize(m, name, type):
    targets = {
        "float32": ["int8", "int16"],
        "int8": ["int8", "uint8", "int16", "int32"],
        "uint8": ["int8"],
        "int16": ["int8", "int16", "int32"],
        "int32": ["int8", "int16"],
    }
    x, target = (
        m.input(SHAPE, type, *[m.scale(1e-3, 1e-2)] * (type == "int32")),
        m.choice(*targets[type]),
    )
    return m.op(name, [x], m.tensor(SHAPE, target, *[m.scale(1e-5, 1e-2)] * (target == "int32")))


@case("DEQUANTIZE", "int8 uint8 int16")
def dequantize(m, name, type):
    return m.op(name, [m.input(SHAPE, type)], m.tensor(SHAPE, "float32"))


@case("CAST", "float32 int8 int16 int32 uint32 bool")
def cast(m, name, type):
    targets = ["int8", "int16", "int32", "float32", *["uint32"] * (type != "float32")]
    return m.op(name, [m.input(SHAPE, type, None)], m.tensor(SHAPE, m.choice(*targets), None))
