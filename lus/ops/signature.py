"""What makes a node's labels, port attributes and declared clocks well formed."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation

from lus.base.locations import Part, PartKey
from lus.base.names import LABEL
from lus.base.spelled import spelled_label
from lus.ops.attributes import ClockAttr, Side
from lus.ops.carriers import case_problem
from lus.ops.header import Clocks, Header
from lus.ops.port_attributes import objections
from lus.upstream.checks import counted


class Problem(NamedTuple):
    message: str
    help: str | None = None
    place: PartKey | None = None
    """What to underline."""


def signature_problem(header: Header, node: Operation) -> Problem | None:
    """What is wrong with a node's header. The first fault only: the rest usually follow from it."""
    problem = next(chain(_label_problems(header, node), _attribute_problems(header, node)), None)
    if problem is None and header.clocks is not None:
        return next(_clock_problems(header, header.clocks, node), None)
    return problem


def _label_problems(header: Header, node: Operation) -> Iterator[Problem]:
    counts = len(header.input_labels), len(header.output_labels)
    if counts != (len(header.input_types), len(header.output_types)):
        yield Problem("a node needs one label for each port")
    labels = header.input_labels + header.output_labels
    for label, count in Counter(labels).items():
        if not LABEL.fullmatch(label):
            yield Problem(f"{label!r} cannot be a port's label", "use letters, digits and `_.$-`")
        if count > 1:
            yield Problem(
                f"two ports have the label {spelled_label(label, node)}",
                "rename one: traces and headers tell ports apart by their labels",
                (Part.PORT, labels.index(label, labels.index(label) + 1)),
            )


def _attribute_problems(header: Header, node: Operation) -> Iterator[Problem]:
    labels = header.input_labels + header.output_labels
    types = dict(zip(labels, [*header.input_types, *header.output_types], strict=True))
    for label, attributes in header.attributes.items():
        if label not in types:
            yield Problem(f"port_attributes names {label!r}, which is no port of this node")
            continue
        for message, help in objections(attributes, types[label]):
            place = (Part.PORT, labels.index(label))
            yield Problem(f"{spelled_label(label, node)}: {message}", help, place)


def _clock_problems(header: Header, clocks: Clocks, node: Operation) -> Iterator[Problem]:
    def text(clock: ClockAttr) -> str:
        return clock.text(lambda port: spelled_label(header.label(port), node))

    sides = {
        Side.INPUT: (header.input_labels, header.input_types, clocks[0]),
        Side.OUTPUT: (header.output_labels, header.output_types, clocks[1]),
    }
    for side, (labels, _, given) in sides.items():
        if len(given) != len(labels):
            yield Problem(
                f"the node has {counted(len(labels), side)}, "
                f"but its signature gives {counted(len(given), side + ' clock')}",
                f"write one clock for each {side}, in order",
                (Part.CLOCK_CLAUSE, 0),
            )
    for clock in clocks[0] + clocks[1]:
        for step in clock.carriers:
            if step.position >= len(sides[step.side][0]):
                yield Problem(f"the signature names {step.side} {step.position}, which is no port")
    for side, (labels, _, given) in sides.items():
        first = 0 if side is Side.INPUT else len(clocks[0])
        for number, (label, clock) in enumerate(zip(labels, given, strict=True), first):
            port = f"{spelled_label(label, node)} is on `{text(clock)}`"
            place = (Part.CLOCK, number)
            for depth, case in enumerate(clock.data):
                step = case.carrier
                _, types, carrier_clocks = sides[step.side]
                carrier = spelled_label(header.label(step), node)
                before = ClockAttr(clock.data[:depth])
                if side is Side.INPUT and step.side is Side.OUTPUT:
                    yield Problem(
                        f"the input {port}, but {carrier} is an output",
                        "an input's clock names inputs only: callers must know when to give it",
                        place,
                    )
                type = types[step.position]
                if case.is_enumerated:
                    if problem := case_problem(carrier, type, case.value):
                        yield Problem(f"{port}, but {problem[0]}", problem[1], place)
                elif type != i1:
                    help = (
                        f"a carrier is an i1, or an integer with a case, as in `on {carrier} = 0`"
                    )
                    yield Problem(f"{port}, but {carrier} has the type {type}", help, place)
                if (actual := carrier_clocks[step.position]) != before:
                    yield Problem(
                        f"{port}, so {carrier} must be on `{text(before)}`, "
                        f"not on `{text(actual)}`",
                        "in `ck on %c`, the carrier %c is itself on ck",
                        place,
                    )
