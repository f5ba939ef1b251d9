"""From a checked program to a loaded library, by way of the cache."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import symbols_of
from lus.base.locations import span_of
from lus.diagnostics import Code, error
from lusc import pipeline
from lusc.codegen import Generated, Options, targets
from lusc.files import StrPath, atomic_write
from lusc.runtime import cache
from lusc.runtime.native import bridge, digests
from lusc.runtime.native.library import NativeLibrary
from lusc.runtime.toolchain import CODE_FLAGS, Compiler, require_compiler

_CONSTANTS = "lus_data.bin"
_BRIDGE = "lus_bridge.c"
_OBJECT = "lus_code.o"
_LIBRARY = "lus_code.so"


class _Compiled(NamedTuple):
    generated: Generated
    """Without its source and constants."""
    binary: bytes


def build(
    module: ModuleOp,
    node: str,
    *,
    link: Sequence[StrPath] = (),
    externals: Collection[str] = (),
    kernels: Mapping[str, str] = MappingProxyType({}),
    blocks: bool = True,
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
        _CONSTANTS,
        symbols=symbols,
        labels_state=True,
        checks=True,
    )
    program = [digests.of_release(), digests.of_meaning(module), node, sorted(kernels.items())]
    choices = [blocks, options.target.name, in_python, bool(linked)]
    machine = [compiler.identity, sorted(targets.processor_features()), np.__version__]
    key = digests.digest([*program, digests.of_places(module), *choices, *machine])
    with cache.work_folder() as name:
        folder = Path(name)
        if entry := cache.fetch(key):
            compiled = pickle.loads(entry)
        else:
            generated = pipeline.compile_node(module, node, options)
            compiled = _compile(generated, options, compiler, folder, as_object=bool(linked))
        atomic_write(folder / (_OBJECT if linked else _LIBRARY), compiled.binary)
        if linked:
            _link(compiled.generated, linked, options, compiler, folder)
        places = {symbol: span_of(op) for symbol, op in symbols_of(module).items()}
        library = NativeLibrary(folder / _LIBRARY, compiled.generated, in_python, places)
    if not entry:
        cache.store(key, pickle.dumps(compiled))
    return library


def _linked_file(path: StrPath) -> str:
    if not Path(path).is_file():
        raise error(Code.INPUT, f"cannot link {path}: there is no such file")
    return str(Path(path).absolute())


def _compile(
    generated: Generated, options: Options, compiler: Compiler, folder: Path, as_object: bool
) -> _Compiled:
    atomic_write(folder / f"{generated.name}.h", generated.header)
    atomic_write(folder / f"{generated.name}.c", generated.source)
    atomic_write(folder / _CONSTANTS, generated.constants_blob)
    atomic_write(folder / _BRIDGE, bridge.source(generated, options.symbols))
    product, kind = (_OBJECT, ["-c"]) if as_object else (_LIBRARY, compiler.library_flags)
    flags = [*CODE_FLAGS, *options.target.flags, "-fno-semantic-interposition"]
    compiler.run([*flags, _BRIDGE, "-o", product, *kind], folder)
    if not (folder / product).is_file():
        raise compiler.failure("wrote no output")
    summary = replace(generated, source="", constants_blob=b"")
    return _Compiled(summary, (folder / product).read_bytes())


def _link(
    generated: Generated, linked: Sequence[str], options: Options, compiler: Compiler, folder: Path
) -> None:
    """Links the program's object code with the user's files.

    Linked files may include the generated header for their prototypes.
    """
    atomic_write(folder / f"{generated.name}.h", generated.header)
    flags = [*CODE_FLAGS, *options.target.flags, "-iquote", "."]
    compiler.run([*flags, _OBJECT, *linked, "-o", _LIBRARY, *compiler.library_flags], folder)
