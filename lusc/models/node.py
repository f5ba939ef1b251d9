"""From a stateless model to a node that holds its own state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, StringAttr, UnitAttr, f32, i64
from xdsl.ir import Attribute, Region, SSAValue

from lus.arrays import dtype_of
from lus.base import tags
from lus.base.cloning import module_of
from lus.base.names import set_name
from lus.base.types import shape_of
from lus.builder import Builder
from lus.diagnostics import Code, Diagnostic, Severity, Span, error
from lus.ops import FbyOp, NodeOp, YieldOp
from lus.ops.port_attributes import SCALE, UNSIGNED, ZERO_POINT
from lus.text.printer import to_text
from lusc.arrays.dtypes import as_signed
from lusc.arrays.far_ends import drop_marks
from lusc.files import StrPath
from lusc.importers import tidy
from lusc.importers.labels import find_port, flag, label_for, labels_for
from lusc.importers.model import Model
from lusc.importers.origin import ORIGIN, Provenance, StatePair
from lusc.importers.pinning import cast_exactly
from lusc.importers.saving import save
from lusc.importers.suggestions import cache_flags, growing_axis, likely_pairs
from lusc.pipeline import simplifying
from lusc.program import Program, loads
from lusc.runtime.instance import Instance
from lusc.support.collector import collector_paused
from lusc.support.values import exact_array
from lusc.transforms.convolutions import FindFfts
from lusc.transforms.quantization import INTEGER_LAYERS
from lusc.transforms.streaming import StreamReport

# Idioms in 16 bits, integer layers and FFTs round otherwise, so only an import gets them.
_INLINE, *SIMPLIFY = simplifying(halves=True)
EARLY_PASSES = (_INLINE, *(rewrite() for rewrite in INTEGER_LAYERS))
LATE_PASSES = (FindFfts(), *SIMPLIFY)
"""A model is streamed before these, since an FFT's frames are cut for one length."""


@dataclass(frozen=True)
class Imported:
    """A model as a node, in memory."""

    module: ModuleOp
    """With the weights inline."""
    name: str
    suggestions: list[tuple[str, str]]
    """Inputs and outputs that look like state but were not paired."""
    sources: list[Path]
    """The model's own files, which `save` refuses to replace."""
    report: StreamReport | None = None
    """What the node costs, if the model was streamed."""
    copied: Sequence[str] = ()
    """The pasts of a cache that the model changes otherwise than by appending."""

    @property
    def node(self) -> NodeOp:
        node = self.module.body.block.last_op
        assert isinstance(node, NodeOp)
        return node

    @property
    def signature(self) -> str:
        """The node's declaration, as glue that checks on its own would state it."""
        ports = self.node.header
        declaration = NodeOp(
            self.name,
            None,
            ports.input_labels,
            ports.output_labels,
            ports.output_types,
            input_types=ports.input_types,
            clocks=ports.clocks,
            port_attributes=ports.attributes,
        )
        return to_text(declaration).strip()

    def save(self, path: StrPath) -> list[Path]:
        """Writes the node, and any weights beside it as `.safetensors`. Returns the paths."""
        return save(self.module, Path(path), self.sources)

    def load(self) -> Program:
        """Checks a copy of the node, as `lusc.loads` does."""
        return loads(module_of(self.module.ops))

    def instantiate(self, node: str | None = None, **options: Any) -> Instance:
        """Loads the node and makes an instance of it, with the options of `Program.instantiate`."""
        return self.load().instantiate(node or self.name, **options)

    def warnings(self, span: Span | None = None) -> list[Diagnostic]:
        found: list[tuple[str, str]] = []
        if self.suggestions:
            flags = " ".join(flag("--state", *pair) for pair in self.suggestions)
            help = f"to keep it inside the node, add: {flags}"
            found.append(("some inputs and outputs look like state", help))
        if self.copied:
            help = "export a model whose present is its past with the new positions concatenated"
            found.append((f"each tick copies the cache `{self.copied[0]}`", help))
        if not self.node.header.output_labels:
            help = "export the model with a second copy of the output that is also its result"
            found.append(("every output became state, so the node has none", help))
        return [
            Diagnostic(Code.INPUT, message, span, help=help, severity=Severity.WARNING)
            for message, help in found
        ]


def make_node(
    model: Model,
    name: str = "main",
    state: Mapping[str, str] | None = None,
    initial: Mapping[str, ArrayLike] | None = None,
) -> Imported:
    """Uses `model` up. `state` pairs inputs with outputs; `initial` is by input."""
    return polished(draft_node(model, name, state, initial))


@collector_paused()
def draft_node(
    model: Model,
    name: str,
    state: Mapping[str, str] | None,
    initial: Mapping[str, ArrayLike] | None,
) -> Imported:
    """As `make_node`, up to the late passes."""
    pairs = _pairs(model, state or {})
    suggestions = likely_pairs(model.inputs, model.outputs, [*pairs, *pairs.values()])
    inputs = [port for port in model.inputs if port[0] not in pairs]
    outputs = [port for port in model.outputs if port[0] not in pairs.values()]
    names = [port for port, _ in (*inputs, *outputs)]
    labels = labels_for(names)

    block = model.block
    block.add_op(YieldOp(*(value for _, value in outputs)))
    starts = _chosen_starts(model, pairs, initial or {})
    states = _delay(model, pairs, {**_zero_points(model, pairs), **model.defaults, **starts})

    attributes = {
        label: _port_attributes(model, port) for port, label in zip(names, labels, strict=True)
    }
    sides = labels[: len(inputs)], labels[len(inputs) :]
    node = NodeOp(name, Region(block), *sides, port_attributes=attributes)
    overridden = [source for source in starts if source in model.defaults]
    origin = Provenance(names[: len(inputs)], names[len(inputs) :], states, model.fixed, overridden)
    node.attributes[ORIGIN] = replace(origin, is_random=model.is_random).to_attr()
    tidy.prefix_functions(model.functions, node, name)
    module = ModuleOp([*model.functions, node])
    for rewrite in EARLY_PASSES:
        rewrite.transform(module)
    return Imported(module, name, suggestions, model.files)


@collector_paused()
def polished(draft: Imported) -> Imported:
    """Runs the late passes on a draft, and makes its node fit to read."""
    node = draft.node
    block = node.block
    drop_marks(draft.module)
    for rewrite in LATE_PASSES:
        rewrite.transform(draft.module)
    tidy.remove_dead_ops(block)
    tidy.name_values(block, node.header.input_labels)
    node.name_inputs()
    return draft


def _port_attributes(model: Model, port: str) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {UNSIGNED: UnitAttr()} if port in model.unsigned else {}
    if quantized := model.quantized.get(port):
        attributes[SCALE] = FloatAttr(float(quantized.scale), f32)
        attributes[ZERO_POINT] = IntegerAttr(int(quantized.zero_point), i64)
    return attributes


def _pairs(model: Model, state: Mapping[str, str]) -> dict[str, str]:
    """Checks the user's state pairs, and gives them by the model's own names."""
    inputs = dict(model.inputs)
    outputs = dict(model.outputs)
    pairs: dict[str, str] = {}
    for wanted_input, wanted_output in state.items():
        source = find_port(wanted_input, [*inputs, *model.fixed], "input")
        target = find_port(wanted_output, list(outputs), "output")
        if source in model.fixed:
            raise error(Code.INPUT, f"the input `{source}` cannot be both fixed and state")
        if source in pairs:
            raise error(Code.INPUT, f"the input `{source}` is in two state pairs")
        before = inputs[source].type
        after = outputs[target].type
        if before != after:
            help = _mismatch_help(before, outputs)
            if growing_axis(before, after) is not None:
                help = f"for a cache that grows, use: {cache_flags(source, target, list(inputs))}"
            types = f"the input `{source}` is {before}, but the output `{target}` is {after}"
            raise error(Code.TYPE, f"a state keeps one type: {types}", help=help)
        pairs[source] = target
    return pairs


def _mismatch_help(before: Attribute, outputs: Mapping[str, SSAValue]) -> str | None:
    fitting = [f"`{name}`" for name, value in outputs.items() if value.type == before]
    return f"the outputs of that type are {', '.join(fitting)}" if fitting else None


def _zero_points(model: Model, pairs: Mapping[str, str]) -> dict[str, int]:
    """Finds what stands for zero in each quantized state: as it is read, or else as written."""
    known = model.quantized
    scales = {source: known.get(source) or known.get(target) for source, target in pairs.items()}
    return {source: found.zero_point for source, found in scales.items() if found}


def _chosen_starts(
    model: Model, pairs: Mapping[str, str], initial: Mapping[str, ArrayLike]
) -> dict[str, ArrayLike]:
    """Gives the first values that the user's options decide, and not the model."""
    starts = {find_port(name, list(pairs), "state"): value for name, value in initial.items()}
    for source, value in model.inputs:
        default = model.defaults.get(source)
        if default is not None and default.shape != shape_of(value.type):
            # One number throughout fills any shape that `--shape` gives.
            numbers = np.unique(default)
            starts.setdefault(source, numbers.reshape(()) if numbers.size == 1 else default)
    return starts


def _delay(
    model: Model, pairs: Mapping[str, str], starts: Mapping[str, ArrayLike]
) -> list[StatePair]:
    """Replaces each paired input by a `lus.fby` of its output, at the top of the block."""
    block = model.block
    inputs = dict(model.inputs)
    outputs = dict(model.outputs)
    builder = Builder(block, before=block.first_op)
    delays: dict[str, SSAValue] = {}
    for source, target in pairs.items():
        type = inputs[source].type
        start = exact_array(starts.get(source, 0))
        dtype = dtype_of(type)
        dtype = np.dtype(f"u{dtype.itemsize}") if source in model.unsigned else dtype
        start = cast_exactly(start, dtype, shape_of(type), f"the first `{source}`")
        first = builder.constant(as_signed(start), type)
        set_name(first, label_for(f"{source}.first"))
        delay = FbyOp(first, outputs[target])
        if source in model.unsigned:
            delay.attributes[tags.UNSIGNED_STATE] = UnitAttr()
        if source in model.state_names:
            delay.attributes[tags.STATE_NAME] = StringAttr(model.state_names[source])
        assert builder.before is not None
        block.insert_op_before(delay, builder.before)
        delays[source] = delay.result
    # Only now: one state's output may be another's input.
    for source, argument in model.inputs:
        if source in pairs:
            argument.replace_all_uses_with(delays[source])
            set_name(delays[source], label_for(source))
            block.erase_arg(block.args[block.args.index(argument)])
    return [StatePair(source, pairs[source], delay.type) for source, delay in delays.items()]
