"""From a checked program to a loaded library, by way of the cache."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from weakref import WeakValueDictionary

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import symbols_of
from lus.base.locations import span_of
from lus.diagnostics import Code, error
from lusc import pipeline
from lusc.codegen import Generated, Options, targets
from lusc.codegen.options import MOST_BYTES_IN_C
from lusc.files import StrPath, atomic_write
from lusc.runtime.native import bridge, digests
from lusc.runtime.native.library import NativeLibrary
from lusc.runtime.toolchain import CODE_FLAGS, Compiler, require_compiler
from lusc.support import cache
from lusc.support.collector import give_memory_back

_BRIDGE = "lus_bridge.c"
_OBJECT = "lus_code.o"
_LIBRARY = "lus_code.so"

_loaded = WeakValueDictionary[str, NativeLibrary]()
"""The code that instances in this process use. It holds no state, so they share it."""


def build(
    module: ModuleOp,
    node: str,
    *,
    link: Sequence[StrPath] = (),
    externals: Collection[str] = (),
    kernels: Mapping[str, str] = MappingProxyType({}),
    blocks: bool = True,
    fast_convolution: bool = True,
    target: str = "host",
) -> NativeLibrary:
    """Compiles a node and loads it. `externals` are the lowered names of those bound in Python.

    With files to link, the cache holds the program's object code, and the files are compiled and
    linked anew: only their compiler knows what else they depend on.
    """
    compiler = require_compiler()
    linked = [_linked_file(path) for path in link]
    in_python = sorted(externals)
    symbols = {name: f"lus_python_{number}" for number, name in enumerate(in_python)}
    options = Options(
        targets.target(target),
        kernels,
        blocks,
        constants="binary",
        symbols=symbols,
        labels_state=True,
        checks=True,
        fast_convolution=fast_convolution,
    )
    program = [digests.of_release(), digests.of_meaning(module), node, sorted(kernels.items())]
    choices = [blocks, fast_convolution, options.target.name, in_python, bool(linked)]
    machine = [compiler.identity, sorted(targets.processor_features()), np.__version__]
    identity = [*program, *choices, *machine]
    loaded_key = digests.digest([*identity, digests.of_positions(module), cache.folder()])
    if library := _loaded.get(loaded_key):
        return library
    key = digests.digest([*identity, digests.of_places(module)])
    with cache.work_folder() as name:
        folder = Path(name)
        product = folder / (_OBJECT if linked else _LIBRARY)
        if entry := cache.fetch(key, product):
            generated = pickle.loads(entry)
        else:
            generated = _write_sources(module, node, options, folder)
            _compile(generated, options, compiler, product)
        if linked:
            _link(generated, linked, options, compiler, folder)
        places = {symbol: span_of(op) for symbol, op in symbols_of(module).items()}
        library = NativeLibrary(folder / _LIBRARY, generated, in_python, places)
        if not entry:
            cache.store(key, pickle.dumps(generated), product)
    if not linked:
        _loaded[loaded_key] = library
    return library


def _linked_file(path: StrPath) -> str:
    if not Path(path).is_file():
        raise error(Code.INPUT, f"cannot link {path}: there is no such file")
    return str(Path(path).absolute())


def _write_sources(module: ModuleOp, node: str, options: Options, folder: Path) -> Generated:
    """Writes a node's files, and gives what else there is to know of it."""
    generated = pipeline.compile_node(module, node, options)
    atomic_write(folder / f"{generated.name}.h", generated.header)
    atomic_write(folder / f"{generated.name}.c", generated.source)
    atomic_write(folder / f"{generated.name}.c.bin", generated.binary)
    atomic_write(folder / _BRIDGE, bridge.source(generated, options.symbols))
    return replace(generated, source="", binary=())


def _compile(generated: Generated, options: Options, compiler: Compiler, product: Path) -> None:
    if generated.constant_bytes > MOST_BYTES_IN_C:
        give_memory_back()  # that of the passes' copies of the weights
    kind = ["-c"] if product.name == _OBJECT else compiler.library_flags
    flags = [*CODE_FLAGS, *options.target.flags, "-fno-semantic-interposition"]
    compiler.run([*flags, _BRIDGE, "-o", product.name, *kind], product.parent)
    if not product.is_file():
        raise compiler.failure("wrote no output")


def _link(
    generated: Generated, linked: Sequence[str], options: Options, compiler: Compiler, folder: Path
) -> None:
    """Links the program's object code with the user's files.

    Linked files may include the generated header for their prototypes.
    """
    atomic_write(folder / f"{generated.name}.h", generated.header)
    flags = [*CODE_FLAGS, *options.target.flags, "-iquote", "."]
    compiler.run([*flags, _OBJECT, *linked, "-o", _LIBRARY, *compiler.library_flags], folder)
