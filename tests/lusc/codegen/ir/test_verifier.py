"""The verifier names each rule that is broken."""

from dataclasses import replace

import pytest

from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import F64, Value
from lusc.codegen.ir.verifier import MalformedCodeError, verify
from tests.lusc.codegen.passes.test_recognition import program
from tests.lusc.codegen.stages import code_after, contractions


def reversed_ops(code, op):
    code.cycle.body.ops.reverse()


def repeated_op(code, op):
    code.cycle.body.ops.insert(0, op)


def view_past_the_end(code, op):
    op.rhs = replace(op.rhs, source=replace(op.rhs.source, offset=1))


def wrong_arity(code, op):
    op.epilogue.computes[0].kind = Prim.NEG


def mixed_types(code, op):
    addition = op.epilogue.computes[0]
    addition.operands = addition.operands[0], Value.of(1, F64)


def captured_scalar(code, op):
    addition = op.epilogue.computes[0]
    addition.operands = addition.operands[0], Value(addition.result.dtype)


@pytest.mark.parametrize(
    ("damage", "rule"),
    [
        (reversed_ops, "defined before it is read"),
        (repeated_op, "defined once"),
        (view_past_the_end, "stays inside its base"),
        (wrong_arity, "neg has 1 operands"),
        (mixed_types, "the types of add agree"),
        (captured_scalar, "loads all that it reads"),
    ],
)
def test_damage_is_found(damage, rule):
    code = code_after("fuse", program("dot"))
    verify(code)
    damage(code, *contractions(code))
    with pytest.raises(MalformedCodeError, match=rule):
        verify(code)
