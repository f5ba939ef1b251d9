"""Runs an instance over chunks of input."""

from collections.abc import Iterator
from dataclasses import replace

from lusc.runtime.instance import Instance
from lusc.runtime.machine import Fault
from lusc.traces.chunk import Chunk, chunk_length
from lusc.traces.feed import Feed

# The interpreter is slow enough that longer chunks would only stall the progress bar.
INTERPRETED_CYCLES = 256


def play(instance: Instance, feed: Feed) -> Iterator[Chunk]:
    """Chunks of inputs and outputs. The cycles before a fault are delivered first."""
    length = chunk_length(instance.interface.ports)
    if instance.backend == "reference":
        length = min(length, INTERPRETED_CYCLES)
    for inputs in feed.chunks(length):
        chunk, fault = answer(instance, inputs)
        if chunk.cycles:
            yield chunk
        if fault is not None:
            raise fault


def answer(instance: Instance, inputs: Chunk) -> tuple[Chunk, Fault | None]:
    """The chunk with its outputs added, as far as it ran."""
    start = instance.cycle
    given = {label: s.values for label, s in inputs.streams.items()}
    try:
        outputs = instance.run(given, inputs.cycles)
    except Fault as fault:
        labels = (port.label for port in instance.interface.outputs)
        streams = {**inputs.streams, **dict(zip(labels, fault.outputs, strict=True))}
        return replace(inputs, streams=streams).first(fault.cycle - start), fault
    return replace(inputs, streams={**inputs.streams, **outputs}), None
