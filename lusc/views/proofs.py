"""The outcome of `lusc prove`: for people, as JSON, and as diagnostics."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from lus.diagnostics import Code, Diagnostic
from lusc.prover.results import Counterexample, Proof, Property, Verdict
from lusc.traces.chunk import Chunk
from lusc.views import terminal
from lusc.views.chronogram import LONGEST_EXACT, write_exactly
from lusc.views.reports import Json, as_place
from lusc.views.terminal import counted, visible

Traces = Mapping[int, Path]
"""Where each counterexample was saved, by position among the properties and then the faults."""

IDEAL_NOTE = "integers are unbounded and reals exact, so this says nothing of overflow or rounding"
_STYLES = {Verdict.VALID: "green", Verdict.FALSIFIED: "bold red", Verdict.UNKNOWN: "yellow"}
_MARGIN = max(map(len, Verdict)) + 2
_LAST_CYCLES = 20
"""What is shown of a counterexample that is too long for a chronogram."""


def show(proof: Proof, traces: Traces, stream: TextIO) -> None:
    for position, each in enumerate((*proof.properties, *proof.faults)):
        is_fault = position >= len(proof.properties)
        if is_fault and each.verdict is Verdict.VALID:
            continue
        title = f"no fault: {each.name}" if is_fault else each.name
        place = f"  ({each.span})" if each.span and each.verdict is not Verdict.VALID else ""
        head = [(each.verdict.ljust(_MARGIN), _STYLES[each.verdict]), (visible(title + place), "")]
        notes = _notes(each, traces.get(position))
        terminal.write([head, *([(" " * _MARGIN + visible(x), "dim")] for x in notes)], stream)
        if each.counterexample is not None:
            _show_run(each.counterexample, stream)
    print(tally(proof), file=stream)


def _show_run(found: Counterexample, stream: TextIO) -> None:
    ports = [port for port in found.interface.ports if port.label in found.relevant]
    chunk = Chunk(0, found.cycles, found.streams)
    if found.cycles > LONGEST_EXACT:
        chunk = chunk.after(found.cycles - _LAST_CYCLES)
    print(file=stream)
    write_exactly(stream, ports, chunk)
    print(file=stream)


def _notes(each: Property, trace: Path | None) -> Iterator[str]:
    if each.counterexample is not None:
        saved = f"; the inputs are in {trace}" if trace else ""
        yield f"it fails in the last of {counted(each.counterexample.cycles, 'cycle')}{saved}"
        yield from each.counterexample.notes
    elif each.reason:
        yield f"it holds in the first {counted(each.cycles or 0, 'cycle')}; {each.reason}"


def tally(proof: Proof) -> str:
    """Sums a proof up, in a line for the properties and one for the faults."""
    checked = _counts(proof.properties) or "none is stated"
    if proof.is_ideal:
        return f"properties: {checked}\nideal: {IDEAL_NOTE}"
    counts = Counter(each.verdict for each in proof.faults)
    meanings = {Verdict.FALSIFIED: "can happen", Verdict.UNKNOWN: "not ruled out"}
    faults = ", ".join(f"{counts[each]} {text}" for each, text in meanings.items() if counts[each])
    return f"properties: {checked}\nfaults: {faults or 'none can happen'}"


def _counts(properties: Sequence[Property]) -> str:
    counts = Counter(each.verdict for each in properties)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def as_json(proof: Proof, traces: Traces) -> Json:
    every = (*proof.properties, *proof.faults)
    entries = [_entry(each, traces.get(position)) for position, each in enumerate(every)]
    return {
        "node": proof.node,
        "ideal": proof.is_ideal,
        **({"note": IDEAL_NOTE} if proof.is_ideal else {}),
        "properties": entries[: len(proof.properties)],
        "faults": entries[len(proof.properties) :],
    }


def _entry(each: Property, trace: Path | None) -> Json:
    notes = list(each.counterexample.notes) if each.counterexample else []
    entry = {
        "name": each.name,
        "verdict": each.verdict,
        "cycles": each.cycles,
        "trace": trace and str(trace),
        "reason": each.reason,
        "notes": notes or None,
        **(as_place(each.span) if each.verdict is not Verdict.VALID else {}),
    }
    return {key: value for key, value in entry.items() if value is not None}


def diagnostics(proof: Proof, traces: Traces) -> Iterator[Diagnostic]:
    """Yields an error at each property that is not valid."""
    for position, each in enumerate((*proof.properties, *proof.faults)):
        is_fault = position >= len(proof.properties)
        subject = (
            f"freedom from this fault ({each.name})" if is_fault else f'the check "{each.name}"'
        )
        notes = (*_notes(each, traces.get(position)), *[IDEAL_NOTE] * proof.is_ideal)
        if each.verdict is Verdict.FALSIFIED:
            yield Diagnostic(Code.FALSIFIED, f"{subject} is falsified", each.span, notes=notes)
        elif each.verdict is Verdict.UNKNOWN:
            yield Diagnostic(Code.UNPROVED, f"{subject} is not proved", each.span, notes=notes)
