"""Converts the running state that lusc 0.1.0 saved to snapshot format 2, which later releases read.

    python migrations/snapshots.py OLD NEW                  a pickle that holds instances
    python migrations/snapshots.py OLD NEW --program FILE   what `snapshot()` gave

Run it under lusc 0.1.0 (commit e8435a8): only that release knows its own layouts. Any machine will
do, since nothing is compiled, and no code that a pickle names is imported or run.
"""

import argparse
import io
import json
import pickle
import pickletools
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation

from lusc.runtime import bundle

if not hasattr(bundle, "release"):
    sys.exit("error: run this under lusc 0.1.0 (commit e8435a8), which saved the state")

import lusc
from lus import ops
from lus.arrays import dtype_of, to_array
from lus.loader import load_file
from lus.names import LABEL, UniqueNames, given_name, op_name
from lus.printer import to_text
from lus.symbols import nodes_of, reachable
from lus.types import byte_size, is_data, shape_of, tensor
from lus.weights import file_of
from lusc import pipeline
from lusc.blocks import add_block_step
from lusc.codegen import targets
from lusc.codegen.functions import Functions, signature_of
from lusc.codegen.storage import memory
from lusc.codegen.translate.node import _entry_points
from lusc.codegen.translate.windows import state_layouts
from lusc.files import atomic_write
from lusc.runtime.native import digests
from scheduler.actions import state_types
from scheduler.passes import ExpandSugar, Inline

Values = dict[str, np.ndarray | None]
"""By name, in the order in which the ops are written. `None` is as at a reset."""


class Unconvertible(Exception):
    pass


@dataclass
class SnapshotOrigin:
    """A node that a snapshot may be of."""

    module: builtin.ModuleOp
    node: str
    digest: bytes
    kernels: dict[str, str]

    def read(self, identity: bytes, state: bytes) -> Values | None:
        """`None` if it is of another. The back end and its options are found by trying each."""
        if identity == self._identity("reference", ""):
            return read_reference(self.module, self.node, state)
        for blocks, name in product((True, False), targets.NAMES[1:]):
            if identity == self._identity("native", digests.digest([*self._code, blocks, name])):
                blocks = blocks and not self.kernels
                return read_native(self.module, self.node, targets.target(name), blocks, state[32:])
        return None

    @cached_property
    def _code(self) -> list[object]:
        meaning = digests.of_meaning(self.module)
        return [digests.of_release(), meaning, self.node, sorted(self.kernels.items())]

    def _identity(self, backend: str, build: str) -> bytes:
        return sha256(self.digest + repr((self.node, backend, build)).encode()).digest()


def origins_of(program: builtin.ModuleOp, kernels: dict[str, str]) -> Iterator[SnapshotOrigin]:
    for node in nodes_of(program):
        module = pipeline.embed_weights(program, node)
        digest = sha256(f"0.1.0\n{to_text(module, generic=True)}".encode()).digest()
        yield SnapshotOrigin(module, node, digest, kernels)


# The old layouts


def named_ops(node: ops.NodeOp, path: str) -> Iterator[tuple[str, Operation]]:
    """A node's own ops with a memory, instances included."""
    names = UniqueNames()
    for op in node.block.ops:
        if isinstance(op, ops.StatefulOp | ops.PreOp):
            name = op.name.removeprefix("lus.")
            if op.results and (given := given_name(op.results[0])):
                name = given.partition("#")[0]
            elif isinstance(op, ops.InstanceOp) and LABEL.fullmatch(op.callee_name):
                name = op.callee_name
            yield path + names.take(name), op


def entries(nodes: dict[str, ops.NodeOp], node: str, path: str = "") -> Iterator[Any]:
    """Each op with a memory, or external node with bytes, and its name, in the written order."""
    for name, op in named_ops(nodes[node], path):
        if not isinstance(op, ops.InstanceOp):
            yield name, op
        elif not nodes[op.callee_name].is_external:
            yield from entries(nodes, op.callee_name, f"{name}/")
        elif nodes[op.callee_name].state_bytes:
            yield name, nodes[op.callee_name]


def type_of(op: Operation) -> Attribute:
    if isinstance(op, ops.NodeOp):
        return tensor([op.state_bytes], builtin.i8)
    return {ops.ArrowOp: builtin.i1, ops.KPeriodicOp: builtin.i64}.get(type(op), op.results[0].type)


def as_value(data: bytes, op: Operation) -> np.ndarray:
    return np.frombuffer(data, dtype_of(type_of(op))).reshape(shape_of(type_of(op)))


def read_reference(module: builtin.ModuleOp, top: str, state: bytes) -> Values:
    """It kept a flag and a value for each op: a node's own, then its instances' from the last."""
    nodes = nodes_of(module)
    stream = io.BytesIO(state)
    values: Values = {}
    pending = [(top, "")]
    while pending:
        node, path = pending.pop()
        for name, op in named_ops(nodes[node], path):
            if isinstance(op, ops.InstanceOp):
                if not nodes[op.callee_name].is_external:
                    pending.append((op.callee_name, f"{name}/"))
                    continue
                op = nodes[op.callee_name]
            has_ticked = stream.read(1) == b"\1"
            value = as_value(stream.read(byte_size(type_of(op))), op)
            if isinstance(op, ops.ArrowOp):
                value = np.array(False)  # the next tick is not the first
            elif isinstance(op, ops.KPeriodicOp) and value >= op.word.ends[-1]:
                start, end = op.word.prefix_length, op.word.ends[-1]
                value = np.array(start + (int(value) - start) % (end - start), np.int64)
            values[name] = value if has_ticked else None
    return {name: values[name] for name, _ in entries(nodes, top)}


def read_native(
    module: builtin.ModuleOp, top: str, target: targets.Target, blocks: bool, state: bytes
) -> Values:
    """Lowering left delays and windows in the written order, one for an op or two for a word."""
    built = pipeline.extract(module, top)
    if not (blocks and target.vector_bytes and add_block_step(built, top, target.vector_bytes)):
        built = pipeline.extract(module, top)
    variables = read_variables(pipeline.lower(built), top, target, state)
    ExpandSugar().transform(built)
    Inline().transform(built)
    delays = (op for _, op in entries(nodes_of(built), top))

    def next_delay() -> bytes | None:
        delay = next(delays)
        has_flag = not isinstance(delay, ops.NodeOp) and len(state_types(delay)) == 2
        is_first = has_flag and any(next(variables))
        data = next(variables)
        return None if is_first else data

    values: Values = {}
    for name, op in entries(nodes_of(module), top):
        data = next_delay()
        if isinstance(op, ops.KPeriodicOp):
            place = int.from_bytes(data, "little")
            if len(op.word.runs) > 6:  # then that was the run, and the place in it follows
                place = [0, *op.word.ends][place] + int.from_bytes(next_delay(), "little")
            data = place.to_bytes(8, "little")
        values[name] = None if data is None else as_value(data, op)
    return values


def read_variables(
    lowered: builtin.ModuleOp, top: str, target: targets.Target, state: bytes
) -> Iterator[bytes]:
    """The elements of each state operand of the step function, in order."""
    functions = Functions(lowered)
    init, step = _entry_points(functions, top)
    functions.reach(step)
    layouts = state_layouts(functions, step, signature_of(init).outputs, target)
    groups = [buffers_of(layout) for layout in layouts]
    starts = starts_of([buffer for group in groups for buffer in group], target, len(state))
    for layout, group in zip(layouts, groups, strict=True):
        width = layout.dtype.itemsize
        skipped = 0
        if layout.granule:
            skipped = width * struct.unpack_from("<i", state, starts[group.pop()])[0]
        firsts = [starts[buffer] + skipped for buffer in group]
        yield b"".join(state[at : at + layout.size * width // len(group)] for at in firsts)


def buffers_of(layout: Any) -> list[memory.Buffer]:
    if layout.granule:
        return [memory.Buffer(layout.dtype, layout.stored), memory.Buffer(np.dtype(np.int32), 1)]
    sizes = [1, 1] if layout.is_pair else [layout.stored or layout.size]
    return [memory.Buffer(layout.dtype, size) for size in sizes if size]


def starts_of(
    buffers: Sequence[memory.Buffer], target: targets.Target, state_bytes: int
) -> dict[memory.Buffer, int]:
    """In bytes. The state was an aligned array for each element type."""
    planned = memory.plan(buffers, [], target, for_users=False)
    assert planned.state_bytes == state_bytes
    widest = 64 if target.vector_bytes else target.alignment
    starts: dict[memory.Buffer, int] = {}
    end = 0
    for group in memory._by_type(buffers).values():
        width = group[0].dtype.itemsize
        start = end + -end % (width * max(buffer.alignment(widest) for buffer in group))
        starts |= {buffer: start + buffer.offset * width for buffer in group}
        end = max(starts[buffer] + buffer.size * width for buffer in group)
    return starts


# Format 2, as lusc/runtime/snapshots.py and fingerprint.py define it


def converted(snapshot: bytes, origins: Sequence[SnapshotOrigin]) -> bytes:
    identity, cycle = struct.unpack_from("<32sQ", snapshot)
    for origin in origins:
        if (values := origin.read(identity, snapshot[40:-32])) is not None:
            break
    else:
        raise Unconvertible(
            "a snapshot is not of a program at hand: "
            "give the --program, and each --kernel, with which it was taken; "
            "for a program that was imported or built in memory, give a pickle of it"
        )
    header = {
        "node": origin.node,
        "program": fingerprint(origin.module, origin.node),
        "cycle": cycle,
        "state": {
            name: None if value is None else {"dtype": value.dtype.name, "shape": value.shape}
            for name, value in values.items()
        },
    }
    text = json.dumps(header).encode()
    data = b"".join(value.tobytes() for value in values.values() if value is not None)
    content = struct.pack("<8sIQ", b"LUSSTATE", 2, len(text)) + text + data
    return content + sha256(content).digest()


def fingerprint(module: builtin.ModuleOp, node: str) -> str:
    def defined_by(op: Operation) -> list[Any]:
        blocks = (block for region in op.regions for block in region.blocks)
        return [*op.results, *(argument for block in blocks for argument in block.args)]

    whole = sha256()
    ignored = ("inline", "sym_visibility", "arg_attrs", "res_attrs")
    for definition in reachable(module, node):
        body = [op for op in definition.walk() if op.name != "lus.subclock"]
        numbers = {value: n for n, value in enumerate(v for op in body for v in defined_by(op))}
        for op in body:
            given = (op.attributes | op.properties).items()
            kept = {
                key: plain(item) for key, item in given if "." not in key and key not in ignored
            }
            record = [
                op_name(op),
                [numbers[operand] for operand in op.operands],
                [plain(value.type) for value in defined_by(op)],
                {key: item for key, item in kept.items() if not str(item).endswith("<none>")},
            ]
            whole.update(json.dumps(record, sort_keys=True).encode())
    return whole.hexdigest()


def plain(attribute: Any) -> object:
    if isinstance(attribute, builtin.StringAttr):
        return [attribute.data]
    if isinstance(attribute, builtin.ArrayAttr):
        return [plain(item) for item in attribute.data]
    if isinstance(attribute, builtin.DictionaryAttr):
        return {key: plain(item) for key, item in attribute.data.items()}
    numeric = builtin.IntegerAttr | builtin.FloatAttr | builtin.DenseIntOrFPElementsAttr
    if isinstance(attribute, numeric) and is_data(attribute.type):
        numbers = to_array(attribute)
        first = numbers.flat[:1].tobytes()
        data = numbers.tobytes() if any(numbers.strides) else first
        is_uniform = data.count(first) * len(first) == len(data)
        return [plain(attribute.type), sha256(first if is_uniform else data).hexdigest()]
    return str(attribute).replace(" ", "")


# Files


def is_whole_snapshot(data: bytes) -> bool:
    return len(data) >= 72 and sha256(data[:-32]).digest() == data[-32:]


class Inert:
    """Stands for whatever a pickle names, and takes whatever the pickle does to it."""

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def __call__(self, *_: Any) -> "Inert":
        return Inert()

    def __setstate__(self, *_: Any) -> None:
        pass

    __setitem__ = append = extend = add = __setstate__


class Survey(pickle.Unpickler):
    """Finds the programs in a pickle, and the state of each instance that had run."""

    def __init__(self, stream: io.BytesIO, kernels: dict[str, str]) -> None:
        super().__init__(stream)
        self.kernels = kernels
        self.origins: list[SnapshotOrigin] = []
        self.states: list[object] = []
        try:
            self.load()
        except lusc.Error:
            raise
        except Exception:  # Unpickling names no narrower kind.
            raise Unconvertible(
                "this is no snapshot or pickle of lusc 0.1.0, or it is damaged"
            ) from None

    def find_class(self, module: str, name: str) -> Any:
        match f"{module}.{name}":
            case "lusc.program._unpickle":
                return self.program
            case "lusc.runtime.blueprint.Blueprint":
                return self.blueprint
            case "lusc.runtime.instance.Instance":
                return type(name, (Inert,), {"__setstate__": lambda _, x: self.states.append(x)})
            case "_codecs.encode":
                return bytes_of_text
        return Inert

    def program(self, bundled: Inert, *_: Any) -> Inert:
        _release, text, _digest = bundled.arguments
        self.origins += origins_of(lusc.loads(text).module, self.kernels)
        return Inert()

    def blueprint(self, bundled: Inert, node: str, *choices: Any) -> Inert:
        _release, text, digest = bundled.arguments
        _backend, _externals, _link, kernels, _blocks = choices
        self.origins.append(SnapshotOrigin(lusc.loads(text).module, node, digest, kernels))
        return Inert()


def bytes_of_text(text: str, *_: str) -> bytes:
    """Up to protocol 2, a pickle holds bytes as text."""
    return text.encode("latin-1", "replace")


def converted_pickle(
    old: io.BytesIO, origins: list[SnapshotOrigin], kernels: dict[str, str]
) -> bytes:
    """Replaces each snapshot where it stands, and copies all the rest."""
    start = old.tell()
    survey = Survey(old, kernels)
    if not all(isinstance(state, bytes) and is_whole_snapshot(state) for state in survey.states):
        raise Unconvertible("the state of an instance is damaged")
    old.seek(start)
    opcodes = list(pickletools.genops(old))
    ends = [at for _, _, at in opcodes[1:]] + [old.tell()]
    pieces = []
    for (opcode, argument, at), end in zip(opcodes, ends, strict=True):
        data = bytes_of_text(argument) if isinstance(argument, str) else argument
        if isinstance(data, bytes) and is_whole_snapshot(data) and data[:8] != b"LUSSTATE":
            new = converted(data, origins + survey.origins)
            if isinstance(argument, str):
                new = new.decode("latin-1").encode()
                pieces += [pickle.BINUNICODE, struct.pack("<I", len(new)), new]
            else:
                pieces += [pickle.BINBYTES8, struct.pack("<Q", len(new)), new]
        elif opcode.name != "FRAME":  # Frames are optional, and their lengths no longer hold.
            pieces.append(old.getbuffer()[at:end])
    return b"".join(pieces)


def require_unread(new: Path, read: Iterable[Path]) -> None:
    if new.exists() and any(path.exists() and new.samefile(path) for path in read):
        raise Unconvertible(f"{new} is being read, so write to another file")


def parts_of(program: Path) -> Iterator[Path]:
    """The includes and weights that a program's text leads to."""
    loaded = load_file(program)
    yield from map(Path, loaded.sources)
    yield from (file_of(op) for op in loaded.module.walk() if isinstance(op, ops.WeightsOp))


def origins_in(path: Path, kernels: dict[str, str], new: Path) -> list[SnapshotOrigin]:
    content = path.read_bytes()
    if content.startswith(pickle.PROTO):
        return Survey(io.BytesIO(content), kernels).origins
    program = lusc.load(path)
    require_unread(new, parts_of(path))
    return list(origins_of(program.module, kernels))


def converted_file(old: bytes, origins: list[SnapshotOrigin], kernels: dict[str, str]) -> bytes:
    if is_whole_snapshot(old):
        return old if old.startswith(b"LUSSTATE") else converted(old, origins)
    stream = io.BytesIO(old)
    pickles = [converted_pickle(stream, origins, kernels)]
    while stream.tell() < len(old):
        pickles.append(converted_pickle(stream, origins, kernels))
    return b"".join(pickles)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", metavar="OLD", type=Path, help="a pickle or a snapshot")
    parser.add_argument("new", metavar="NEW", type=Path, help="the file to write")
    parser.add_argument(
        "--program",
        metavar="FILE",
        type=Path,
        help="the program of a bare snapshot: its text, or a pickle of it",
    )
    parser.add_argument(
        "--kernel",
        metavar="NAME=SYMBOL",
        action="append",
        default=[],
        help="one of the `kernels` with which a bare snapshot was taken",
    )
    args = parser.parse_args()
    kernels = {name: symbol for name, _, symbol in (k.rpartition("=") for k in args.kernel)}
    try:
        require_unread(args.new, filter(None, (args.old, args.program, Path(__file__))))
        origins = origins_in(args.program, kernels, args.new) if args.program else []
        atomic_write(args.new, converted_file(args.old.read_bytes(), origins, kernels))
    except Unconvertible as refusal:
        sys.exit(f"error: {args.old}: {refusal}")
    except OSError as failure:
        sys.exit(f"error: {failure.filename}: {failure.strerror}")
    except lusc.Error as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
