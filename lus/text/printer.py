"""IR as text that we and mlir-opt read back, with the user's own names."""

from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from lus.base.names import given_name
from lus.upstream.printer import FixedPrinter


class NamingPrinter(FixedPrinter):
    """Keeps `%x_1` and `%0`, and never gives two values one name."""

    def print_ssa_value(self, value: SSAValue) -> str:
        name = self._ssa_values.get(value)
        if name is None:
            name = self._ssa_values[value] = self._unused(given_name(value))
        self.print_string(f"%{name}")
        return name

    def _unused(self, wish: str | None) -> str:
        taken = self.ssa_names
        if wish is not None:
            wish = wish.replace("#", "_")
            wish = f"v{wish}" if wish[0].isdigit() and not wish.isdigit() else wish
        name = wish
        while name is None or name in taken:
            if wish is None or wish.isdigit():
                name = self._get_new_valid_name_id()
            else:
                name = f"{wish}_{taken[wish]}"
                taken[wish] += 1
        taken[name] = 1
        return name


def to_text(module: ModuleOp | Operation, generic: bool = False, locations: bool = False) -> str:
    text = StringIO()
    NamingPrinter(text, print_generic_format=generic, print_debuginfo=locations).print_op(module)
    return text.getvalue() + "\n"
