"""Who makes and who reads each value of a routine."""

from collections import defaultdict

from lusc.codegen.ir.ops import Block, Nest, Op
from lusc.codegen.ir.values import Value, View


class Uses:
    """The maker, the block and the users of everything in a routine.

    A snapshot, which a pass that rewrites must keep true where it goes on asking.
    """

    def __init__(self, body: Block) -> None:
        self.makers: dict[Value, Op] = {}
        self.homes: dict[Op, Block] = {}
        self.users: dict[Value, set[Op | Block]] = defaultdict(set)
        """A block uses what it yields."""
        for block in body.walk():
            for value in block.yields:
                self.users[value].add(block)
            for op in block.ops:
                self.homes[op] = block
                self.makers.update(dict.fromkeys(op.defines(), op))
                for value in op.reads():
                    self.users[value].add(op)

    def elementwise_maker(self, value: Value) -> Nest | None:
        """The nest that computes all of a tensor, element by element, and nothing else."""
        maker = self.makers.get(value)
        return maker if isinstance(maker, Nest) and maker.is_elementwise else None

    def feeder(self, view: View, user: Op) -> Nest | None:
        """The elementwise nest that works for this view alone, so that `user` could take it in."""
        maker = self.elementwise_maker(view.base)
        if maker is None or self.homes[maker] is not self.homes[user]:
            return None
        return maker if self.users[view.base] == {user} and view.size <= view.base.size else None
