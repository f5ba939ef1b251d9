"""A checked program, from which come lowered text, C and running instances."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from lus.analysis.symbols import nodes_of
from lus.analysis.top_node import top_node
from lus.base.cloning import module_of
from lus.diagnostics import Diagnostic
from lus.text.printer import to_text
from lusc import pipeline
from lusc.files import StrPath
from lusc.runtime.blueprint import Blueprint, choose_backend
from lusc.runtime.bundle import Bundle
from lusc.runtime.externals import Bindings, require_declared
from lusc.runtime.instance import Instance
from lusc.support.checked import Checked
from lusc.support.interfaces import interface_of
from lusc.support.ports import Interface
from lusc.support.revisions import Revision

if TYPE_CHECKING:
    from lusc.codegen import Generated
    from lusc.prover.results import Proof


def load(
    path: StrPath,
    constants: Mapping[str, object] | None = None,
    with_files: Iterable[StrPath] | StrPath = (),
) -> "Program":
    """Reads and checks a file. A bad program raises `Error`, with all its diagnostics.

    `constants` replaces top-level constants of Lustre, with numbers, arrays or files' paths.
    `with_files` are read as if the file included them.
    """
    return Program.of(pipeline.check_file(Path(path), constants, _paths(with_files)))


def loads(
    source: str | ModuleOp,
    name: str = "<string>",
    folder: StrPath = ".",
    constants: Mapping[str, object] | None = None,
    with_files: Iterable[StrPath] | StrPath = (),
) -> "Program":
    """Checks text, whose includes and weights are in `folder`, or IR that was built with xDSL.

    The text is Lustre if `name` ends in `.lus`.
    """
    files = _paths(with_files)
    if isinstance(source, ModuleOp):
        return Program.of(pipeline.check_module(source, folder, files))
    if not isinstance(source, str):
        kind = type(source).__name__
        raise TypeError(f"loads takes a str or a ModuleOp, not {kind}; for a file, use load")
    checked = pipeline.check_text(source, name, Path(folder), constants=constants, with_files=files)
    return Program.of(checked)


def _paths(files: Iterable[StrPath] | StrPath) -> list[StrPath]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


class Program:
    """A checked program, whose nodes can be run, lowered or compiled.

    Where a method takes a node, the default is `@main`, else the one that no other uses.
    """

    def __init__(self, module: ModuleOp, diagnostics: Sequence[Diagnostic] = ()) -> None:
        self.module = module
        """The clocked IR."""
        self.diagnostics = list(diagnostics)
        """The warnings."""
        self._bundles: dict[str, Bundle] = {}
        self._bundled: Revision | None = None
        self._latest: Blueprint | None = None

    @classmethod
    def of(cls, checked: Checked) -> "Program":
        return cls(checked.require(), checked.diagnostics)

    @property
    def nodes(self) -> list[str]:
        return list(nodes_of(self.module))

    def interface(self, node: str | None = None) -> Interface:
        """A node's ports, with their labels, types and clocks."""
        return interface_of(top_node(self.module, node))

    def lower(self, node: str | None = None, *, generic: bool = False) -> str:
        """The step functions of all nodes, or of one and those it uses, as upstream MLIR."""
        name = None if node is None else self.interface(node).name
        return to_text(pipeline.lower(self.module, name), generic=generic)

    def compile(
        self,
        node: str | None = None,
        *,
        target: str = "host",
        kernels: Mapping[str, str] | None = None,
        blocks: bool = True,
        fast_convolution: bool = True,
        checks: bool = False,
        scratch_apart: bool = False,
    ) -> "Generated":
        """A node as C: `.header`, `.source`, and what it needs of RAM, constants and work.

        With `checks`, a `lus.assume` or `lus.check` that fails is a fault. With `scratch_apart`,
        each call takes its scratch memory as a parameter.
        """
        from lusc.codegen import Options, targets

        if target not in targets.NAMES:
            raise ValueError(f"target must be one of {', '.join(targets.NAMES)}, not {target!r}")
        name = self.interface(node).name
        options = Options(targets.target(target), kernels or {}, blocks, checks=checks)
        options = replace(options, scratch_apart=scratch_apart, for_users=True)
        options = replace(options, fast_convolution=fast_convolution)
        return pipeline.compile_node(self.module, name, options)

    def prove(
        self, node: str | None = None, *, timeout: float = 60, ideal: bool = False
    ) -> "Proof":
        """A verdict on each of a node's checks, and on each op that might fault.

        `timeout` is in seconds, for all of them. With `ideal`, integers are unbounded, floats are
        rationals, and faults are left out.
        """
        from lusc.prover.proving import prove

        if not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        return prove(self.module, node, timeout, ideal)

    def instantiate(
        self,
        node: str | None = None,
        backend: str = "auto",
        *,
        externals: Bindings | None = None,
        link: Iterable[StrPath] | StrPath = (),
        kernels: Mapping[str, str] | None = None,
        blocks: bool = True,
        fast_convolution: bool = True,
    ) -> Instance:
        """A fresh copy of a node.

        `externals` binds external functions and nodes to Python callables, and `link` to C files.
        `kernels` sends composites, by name, to routines in those files. Without `blocks`, linear
        filters run a cycle at a time, so that no rounding depends on how a trace is cut. Without
        `fast_convolution`, no convolution is computed by FFT or by Winograd's method.
        """
        name = self.interface(node).name
        require_declared(self.module, externals or {})
        blueprint = Blueprint(
            self._bundle(name),
            name,
            choose_backend(backend),
            dict(externals or {}),
            tuple(Path(file).absolute() for file in _paths(link)),
            dict(kernels or {}),
            blocks,
            is_auto=backend == "auto",
            fast_convolution=fast_convolution,
        )
        # Asking again for the same reuses the build, unless C files could have changed.
        if self._latest is not None and blueprint == self._latest and not blueprint.link:
            blueprint = self._latest
        self._latest = blueprint
        return Instance(blueprint)

    def _bundle(self, node: str) -> Bundle:
        if self._bundled is None or not self._bundled.is_that_of(self.module):
            self._bundled = Revision(self.module)
            self._bundles.clear()
        if node not in self._bundles:
            self._bundles[node] = Bundle(pipeline.embed_weights(self.module, node))
        return self._bundles[node]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (Bundle(pipeline.embed_weights(self.module)), self.diagnostics)

    def __repr__(self) -> str:
        return f"<lusc.Program with {', '.join(f'@{name}' for name in self.nodes) or 'no node'}>"


def _unpickle(bundle: Bundle, diagnostics: Sequence[Diagnostic]) -> Program:
    return Program(module_of(bundle.module.ops), diagnostics)  # Others may share the bundle.
