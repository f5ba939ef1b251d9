"""Builds small ONNX models, and runs many of them as one node, so that C is compiled rarely."""

from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region

import lusc
from lus.ops import InstanceOp, NodeOp, YieldOp
from lusc.arrays.dtypes import as_signed

BACKENDS = ["reference", "native"]


class Case(NamedTuple):
    name: str
    node: NodeOp
    inputs: list
    expected: list
    rtol: float = 1e-5
    atol: float = 1e-5


def port(name, array):
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element, array.shape)


def model_of(nodes, inputs, outputs, weights=None, opset=21, **options):
    """`inputs` are example arrays, or declarations."""
    ports = [port(n, x) if hasattr(x, "dtype") else x for n, x in inputs.items()]
    stored = [numpy_helper.from_array(np.asarray(x), name) for name, x in (weights or {}).items()]
    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    graph = helper.make_graph(nodes, "test", ports, results, stored)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, **options)


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options)


def node_of(model, name, **options):
    return lusc.import_model(model, name=name, **options).module.body.block.last_op


def against_onnxruntime(name, model, inputs, **tolerances):
    expected = session_of(model).run(None, inputs)
    return Case(name, node_of(model, name), list(inputs.values()), expected, **tolerances)


def failures(cases, backend):
    """What is wrong with the results, by the name of the case."""
    block, results = Block(), []
    for case in cases:
        signature = case.node.function_type
        arguments = [block.insert_arg(type, len(block.args)) for type in signature.inputs]
        block.add_op(instance := InstanceOp(case.name, arguments, signature.outputs.data))
        results += instance.results
    block.add_op(YieldOp(*results))
    module = ModuleOp([*(case.node.clone() for case in cases), NodeOp("main", Region(block))])
    inputs = (as_signed(np.asarray(x)) for case in cases for x in case.inputs)
    instance = lusc.loads(module).instantiate("main", backend)
    outputs = iter(instance.step({f"in{n}": x for n, x in enumerate(inputs)}).values())
    found = {}
    for case in cases:
        for expected in case.expected:
            try:
                assert_close(next(outputs), expected, case.rtol, case.atol)
            except AssertionError as problem:
                found[case.name] = str(problem)
    return found


def assert_close(actual, expected, rtol, atol):
    actual, expected = np.asarray(actual), as_signed(np.asarray(expected))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), "the wrong type"
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)
