"""A node's reset, cycle and block of cycles, as routines over one state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp
from xdsl.ir import Operation

from lus.base import tags
from lus.base.cases import Case
from lus.base.locations import span_of
from lus.base.remarks import stepped_in
from lus.base.spelled import spelled_symbol
from lus.diagnostics import Code, error
from lusc.codegen import names
from lusc.codegen.externals import Externals
from lusc.codegen.functions import Functions, body_of, signature_of, text_of
from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.node import LabelledState, NodeCode
from lusc.codegen.ir.ops import Output, Routine
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.printer import code_text
from lusc.codegen.ir.values import BOOL, Value, View
from lusc.codegen.options import Options
from lusc.codegen.translate.flow import Items, branch
from lusc.codegen.translate.histories import find_histories, grow_histories
from lusc.codegen.translate.items import Item, Layout, as_scalar, as_view, flatten_all, new_items
from lusc.codegen.translate.rings import find_rings, store_once
from lusc.codegen.translate.translator import Translator
from lusc.codegen.translate.window_versions import window_versions
from lusc.codegen.translate.windows import state_layouts
from lusc.support.ports import Interface


@dataclass(frozen=True)
class Translate:
    """The pass that inlines and folds a node's step functions into the code generator's IR."""

    name: ClassVar[str] = "translate"

    node: str
    options: Options

    def run(self, module: ModuleOp) -> NodeCode:
        """Translates the node. Raises `Error` for what cannot be compiled."""
        return _translate(module, self.node, self.options)

    def show(self, code: NodeCode) -> str:
        return code_text(code)


def _translate(module: ModuleOp, name: str, options: Options) -> NodeCode:
    prefix = options.prefix or names.prefix(name)
    externals = Externals(options, prefix)
    functions = Functions(module)
    init, step = _entry_points(functions, name)
    block = _block_step(functions, step) if options.blocks and not options.kernels else None
    for root in filter(None, (init, step, block)):
        functions.reach(root)
    externals.check_kernels(functions.callees_first, span_of(step))

    interface = Interface.of_step(step)
    state = state_layouts(functions, step, signature_of(init).outputs, options.target)
    translator = Translator(module, functions, externals, options.target)
    translator.window_versions = window_versions(functions, filter(None, (step, block)), state)

    def routines() -> list[Routine]:
        reset = _reset(translator, init, state)
        cycle = _step(translator, step, state, partial(_outputs, interface))
        many = (
            [_step(translator, block, state, partial(_block_outputs, interface))] if block else []
        )
        return [cycle, reset, *many]

    spares_memory = options.target.spares_memory
    translated = routines()
    rings = find_rings(translated, state)
    # A block of such a target builds each window's history in the window's own storage.
    histories = find_histories(translated[-1], state) if block and spares_memory else []
    room = {history.window: history.size for history in histories}
    if spares_memory and (busy := [ring for ring in rings if not ring.is_mostly_idle]):
        # Reading all of a window at each tick costs more than shifting it does.
        for number in (number for ring in busy for number in ring.layouts):
            state[number] = replace(state[number], stored=room.get(number, 0), granule=0)
        translated = routines()
        rings = find_rings(translated, state)
    single = [x for x in rings if (x.is_plain if spares_memory else x.is_sparse)]
    if room:
        grow_histories(translated[-1], state)
        single = [ring for ring in single if ring.layouts.isdisjoint(room)]
    store_once(translator.b.constants, translated, single)
    cycle, reset, *many = translated
    return NodeCode(
        name=prefix,
        interface=interface,
        span=span_of(step),
        options=options,
        externals=externals,
        reset=reset,
        cycle=cycle,
        block=many[0] if many else None,
        block_cycles=_block_cycles(block),
        stepped=stepped_in(module),
        faults=tuple(translator.faults),
        labelled_state=_labelled(step, state),
    )


def _labelled(step: Operation, state: Sequence[Layout]) -> dict[str, LabelledState]:
    labels = step.attributes.get(tags.STATE_LABELS)
    if not isinstance(labels, ArrayAttr):
        return {}
    numbers = count()
    labelled: dict[str, LabelledState] = {}
    for label, layout in zip(labels.data, state, strict=True):
        values = [next(numbers) for _ in range(layout.value_count)]
        position = values.pop() if layout.granule else None
        labelled[text_of(label)] = LabelledState(layout.dtype, layout.size, tuple(values), position)
    return labelled


def _entry_points(functions: Functions, name: str) -> tuple[Operation, Operation]:
    """Finds `init` and `step` by their tags, since a user's function may have the names."""
    blocks = {_block_step(functions, function) for function in functions.by_name.values()}
    tagged = {
        tags.STATE_COUNT in function.attributes: function
        for function in functions.by_name.values()
        if tags.NODE in function.attributes and text_of(function.attributes[tags.NODE]) == name
        if function not in blocks and tags.RESETTING not in function.attributes
    }
    if len(tagged) < 2:
        raise error(Code.UNDEFINED, f"there are no step functions for a node @{name}")
    if body_of(tagged[True]) is None:
        raise error(
            Code.UNSUPPORTED,
            f"{spelled_symbol(name, tagged[True])} has no body to compile",
            span_of(tagged[True]),
        )
    return tagged[False], tagged[True]


def _block_step(functions: Functions, step: Operation) -> Operation | None:
    symbol = step.attributes.get(tags.BLOCK)
    return None if symbol is None else functions.by_name[text_of(symbol)]


def _block_cycles(block: Operation | None) -> int:
    cycles = block and block.attributes[tags.BLOCK_CYCLES]
    return cycles.value.data if isinstance(cycles, IntegerAttr) else 0


def _reset(translator: Translator, init: Operation, state: Sequence[Layout]) -> Routine:
    b = translator.b
    with b.inside(OpenBlock()) as scope:
        scope.block.yields = flatten_all(b, state, translator.run(init.regions[0].block, ()))
        return Routine(new_items(b, state)[1], [], [], scope.block)


def _step(
    translator: Translator,
    function: Operation,
    state: Sequence[Layout],
    write: Callable[[OpBuilder, Items, Items], list[Value]],
) -> Routine:
    b = translator.b
    signature = signature_of(function)
    layouts = [Layout.of(type) for type in signature.inputs.data[len(state) :]]
    inputs = [View.of(Value(layout.dtype, layout.size), layout.shape) for layout in layouts]
    with b.inside(OpenBlock()) as scope:
        old, values = new_items(b, state)
        results = translator.run(function.regions[0].block, [*old, *inputs])
        scope.block.yields = flatten_all(b, state, results[: len(state)])
        outputs = write(b, inputs, results[len(state) :])
    return Routine(values, [view.base for view in inputs], outputs, scope.block)


def _outputs(interface: Interface, b: OpBuilder, inputs: Items, results: Items) -> list[Value]:
    outputs: list[Value] = []
    for port, item in zip(interface.outputs, results, strict=False):
        outputs += _output(b, interface.clock_inside(port), item, [*inputs, *results])
    return outputs


def _block_outputs(interface: Interface, b: OpBuilder, _: Items, results: Items) -> list[Value]:
    """Writes all of a block's results: each output before its flags, and last any tally."""
    flags = iter(results[len(interface.outputs) :])
    places = count(1 + sum(bool(port.clock) for port in interface.inputs))
    pointers: list[Value] = []
    for port, item in zip(interface.outputs, results, strict=False):
        if not port.clock:
            pointers += _output(b, (), item, ())
            continue
        # Nothing may be written past its last tick.
        view = as_view(b, item)
        ticks = b.load(as_view(b, results[-1]).narrowed(0, next(places), 1).take_axes(()))
        pointers.append(Value(view.dtype, view.size))
        if view.size:
            elements = b.compute(Prim.MUL, ticks, view.size // view.shape[0])
            b.append(Output(pointers[-1], b.whole(view), elements))
        pointers += _output(b, (), next(flags), ())
    return pointers + [pointer for tally in flags for pointer in _output(b, (), tally, ())]


def _output(b: OpBuilder, clock: Sequence[Case[int]], item: Item, ports: Items) -> list[Value]:
    """Writes an output if it is present. Gives the values that stand for its pointers."""
    view = as_view(b, item)
    pointers = [Value(view.dtype, view.size), Value(BOOL)]

    def write() -> Items:
        if view.size:
            b.append(Output(pointers[0], b.whole(view)))
        return ()

    def holds(case: Case[int]) -> Value:
        carrier = as_scalar(b, ports[case.carrier])
        if case.is_enumerated:
            return b.compute(Prim.EQ, carrier, case.value)
        return carrier if case.value else b.compute(Prim.NOT, carrier)

    terms = map(holds, clock)
    present = reduce(partial(b.compute, Prim.AND), terms, b.constant(True, BOOL))
    branch(b, present, [write, tuple])
    if clock:
        b.append(Output(pointers[1], present))
    return pointers[: 1 + bool(clock)]
