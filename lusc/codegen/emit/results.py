"""Where a call stores the results of a nest or of a contraction."""

from collections.abc import Sequence

from lusc.codegen import c
from lusc.codegen.emit.places import Places
from lusc.codegen.ir.values import Value, View


class Results:
    """Sends a scalar result by way of a local, so that its variable can stay in a register."""

    def __init__(self, places: Places, results: Sequence[Value]) -> None:
        self._places = places
        self._locals = {value: f"result{n}" for n, value in enumerate(results) if value.is_scalar}

    def address(self, view: View) -> c.Expr:
        name = self._locals.get(view.base)
        return c.Name(name) if name else self._places.address(view)

    def around(self, call: Sequence[c.Statement]) -> list[c.Statement]:
        """Declares the locals ahead of the call, and reads them after it."""
        body: list[c.Statement] = [
            c.Declare(c.storage_type(value.dtype), f"{name}[1]")
            for value, name in self._locals.items()
        ]
        body += call
        for value in filter(self._places.liveness.is_read, self._locals):
            body.append(c.Assign(self._places.scalar(value), c.Name(self._locals[value])[0]))
        has_locals = any(isinstance(statement, c.Declare) for statement in body)
        return [c.Compound(body)] if has_locals else body
