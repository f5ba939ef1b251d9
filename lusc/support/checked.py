"""What checking a program gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from clocks.signatures import Signature
from lus.analysis.symbols import nodes_of
from lus.diagnostics import Diagnostic, Error, Span
from lus.text.loader import Loaded


@dataclass
class Checked:
    """A program with all that the checks found in it."""

    module: ModuleOp
    """Clocked IR. It is fit for use only when there is no error."""
    diagnostics: list[Diagnostic]
    """In source order."""
    sources: dict[str, str] = field(default_factory=dict)
    """Each file's text, by the name that spans give it. The top file comes first."""
    signatures: dict[str, Signature] = field(default_factory=dict)
    """Of each node whose clocks are certain, in source order."""
    included: list[Path] = field(default_factory=list)

    @classmethod
    def of(
        cls, loaded: Loaded, found: list[Diagnostic], signatures: dict[str, Signature]
    ) -> "Checked":
        """Puts what the checks found in source order. Ops from one phrase may repeat a finding."""
        files = {name: n for n, name in enumerate(loaded.sources)}

        def source_order(diagnostic: Diagnostic) -> tuple[int, int, int]:
            span = diagnostic.span or Span("")
            return files.get(span.file, len(files)), span.line, span.column

        diagnostics = sorted(dict.fromkeys(found), key=source_order)
        certain = {name: signatures[name] for name in nodes_of(loaded.module) if name in signatures}
        return cls(loaded.module, diagnostics, loaded.sources, certain, loaded.included)

    @property
    def ok(self) -> bool:
        return not any(diagnostic.is_error for diagnostic in self.diagnostics)

    def require(self) -> ModuleOp:
        """Gives the clocked IR, or raises the errors."""
        if not self.ok:
            raise Error(self.diagnostics)
        return self.module
