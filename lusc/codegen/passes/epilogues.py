"""The epilogues that a contraction could have: the elementwise nests after it, as one body."""

from dataclasses import replace
from typing import NamedTuple

from lusc.codegen.ir.builder import OpBuilder, OpenBlock
from lusc.codegen.ir.constants import Constants
from lusc.codegen.ir.contraction import Contraction, Epilogue
from lusc.codegen.ir.ops import Block, Compute, Load, Nest, Op, Write
from lusc.codegen.ir.patterns import copied_part
from lusc.codegen.ir.placement import locate
from lusc.codegen.ir.uses import Uses
from lusc.codegen.ir.values import Value, View
from lusc.codegen.passes.pruning import prune_nest

MOST_NESTS = 64
LONGEST_EPILOGUE = 96
"""In scalar ops. A kernel repeats them for each sum of its tile."""


class Offer(NamedTuple):
    """A contraction with an epilogue, and the nests that it would do the work of."""

    contraction: Contraction
    absorbed: tuple[Nest, ...]


class Followers:
    """Finds the offers for the contractions of one block."""

    def __init__(self, block: Block, uses: Uses) -> None:
        self.uses = uses
        self.positions: dict[Op | Block, int] = {op: n for n, op in enumerate(block.ops)}
        self.made_at = {value: n for n, op in enumerate(block.ops) for value in op.defines()}

    def offers(self, op: Contraction, is_eager: bool = False) -> list[Offer]:
        """Lists them best first: the narrowest result, then the longest. One has no epilogue.

        With `is_eager`, it lists also those that a later nest would take in as well.
        """
        found = _Growth(self, op).offers(is_eager)
        found.reverse()
        return sorted(found, key=lambda offer: offer.contraction.target.dtype.itemsize)

    def accept(self, op: Contraction, offer: Offer) -> None:
        """Notes that the offer's result is now made where `op` stood."""
        self.made_at[offer.contraction.defines()[0]] = self.positions[op]


class _Growth:
    """Takes in the users of the sums, and theirs, in order.

    An epilogue may end wherever just one of the tensors so far is still needed.
    """

    def __init__(self, followers: Followers, op: Contraction) -> None:
        self._followers = followers
        self._op = op
        self._b = OpBuilder(Constants())
        self._elements = {op.target: op.epilogue.total}
        """For each view that the nests so far write, its element."""
        self._absorbed: list[Nest] = []

    def offers(self, is_eager: bool) -> list[Offer]:
        op = self._op
        users = self._followers.uses.users
        positions = self._followers.positions
        found = [Offer(op, ())]
        waiting = set(users[op.target.base])
        with self._b.inside(OpenBlock(loops=op.sizes)) as scope:
            while waiting and all(user in positions for user in waiting):
                nest = min(waiting, key=positions.__getitem__)
                if not isinstance(nest, Nest) or not nest.is_elementwise:
                    break
                target = replace(op.target, base=nest.writes[0].target.base)
                if not self._take(nest, target) or len(scope.block.ops) > LONGEST_EPILOGUE:
                    break
                waiting.remove(nest)
                may_end = not waiting and (is_eager or self._gains(target))
                if may_end and (offer := self._offer(scope, target)):
                    found.append(offer)
                waiting |= users[target.base]
        return found

    def _gains(self, target: View) -> bool:
        """Whether ending here saves memory or a pass. Nests that follow would fuse anyway."""
        users = self._followers.uses.users[target.base]
        fuses = all(isinstance(user, Nest) and user in self._followers.positions for user in users)
        is_part = any(isinstance(user, Nest) and copied_part(user) for user in users)
        return not fuses or is_part or target.dtype.itemsize < self._op.target.dtype.itemsize

    def _offer(self, scope: OpenBlock, target: View) -> Offer | None:
        total = self._op.epilogue.total
        result = self._elements[target]
        code = Nest(list(scope.scalar_ops), [Write(target, result)])
        prune_nest(code)
        if total not in code.reads():
            return None
        epilogue = Epilogue(total, tuple(code.body), result)
        return Offer(replace(self._op, epilogue=epilogue, target=target), tuple(self._absorbed))

    def _take(self, nest: Nest, view: View) -> bool:
        """Computes the elements of `view`, which the nest writes, or tells that it cannot."""
        self._absorbed.append(nest)
        simple = nest.simplified()
        (write,) = simple.writes
        placement = locate(view, write.target)
        if (
            placement is None
            or view.footprint != view.base.size
            or len(self._absorbed) > MOST_NESTS
        ):
            return False
        renamed: dict[Value, Value] = {}
        for op in simple.body:
            if isinstance(op, Load):
                source = placement.moved(op.view, view.shape)
                element = self._element(source, nest) if simple.is_strided(op) else None
                if element is None:
                    return False
                renamed[op.result] = element
            elif self._capture(op, renamed):
                self._b.replay(op, renamed)
            else:
                return False
        if write.value not in renamed:
            return False
        self._elements[view] = renamed[write.value]
        return True

    def _element(self, view: View, user: Nest) -> Value | None:
        """Loads what is ready in time. What comes later must be computed in the epilogue too."""
        if view in self._elements:
            return self._elements[view]
        if self._is_ready(view.base) and (view.shift is None or self._is_ready(view.shift)):
            return self._b.load(view)
        if any(view.base is known.base for known in self._elements):
            return None
        once = view.take_axes([n for n, stride in enumerate(self._op.target.strides) if stride])
        feeder = self._followers.uses.feeder(once, user)
        return self._elements[view] if feeder and self._take(feeder, view) else None

    def _capture(self, op: Compute, renamed: dict[Value, Value]) -> bool:
        """Turns the outer scalars that it reads into loads, if they are ready in time."""
        for value in op.operands:
            if value not in renamed and value.data is None:
                if not self._is_ready(value):
                    return False
                renamed[value] = Value(value.dtype, bounds=value.bounds)
                self._b.append(Load(View(value).repeated(self._op.sizes), renamed[value]))
        return True

    def _is_ready(self, value: Value) -> bool:
        return self._followers.made_at.get(value, -1) < self._followers.positions[self._op]
