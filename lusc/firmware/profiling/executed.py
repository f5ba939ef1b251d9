"""Counts instructions by site, from QEMU's log of the blocks that it translates and runs."""

import re
from collections import Counter
from itertools import groupby
from typing import IO

from lusc.firmware.profiling.places import OUTSIDE, SiteFinder

LOG_FLAGS = ("-d", "in_asm,exec,nochain")

_BATCH_BYTES = 2**24
_RUN = re.compile(rb"Trace \d+: \S+ \[[0-9a-f]+/([0-9a-f]+)/")
_LISTED = re.compile(rb"0x[0-9a-f]+: +([0-9a-f]{4}(?: [0-9a-f]{4})?) ")
_DUMPED = b"OBJD-T: "
"""How a QEMU without a disassembler lists a block."""
_FIRST_OF_TWO = 0xE800
"""From here on, a halfword starts a Thumb instruction of two."""


class Executed:
    """The instructions of the calls that a driver makes of marked code."""

    def __init__(self, finder: SiteFinder) -> None:
        self.by_site: Counter[int] = Counter()
        self.calls = 0
        self.worst_call = 0
        self._finder = finder
        self._listing: list[int] = []
        self._blocks: dict[bytes, list[tuple[int | None, int]]] = {}
        """By the line that says that a block runs: how many instructions it has for each site."""
        self._site = OUTSIDE
        self._in_call = 0

    def read(self, log: IO[bytes]) -> None:
        runs: list[bytes] = []
        while lines := log.readlines(_BATCH_BYTES):
            fresh: dict[bytes, list[int]] = {}
            for line in lines:
                if line in self._blocks or self._note(line, runs, fresh):
                    runs.append(line)
            self._locate(fresh)
            # The next line may say that the last block did not run after all.
            self._count(runs[:-1])
            del runs[:-1]
        self._count(runs)

    def _note(self, line: bytes, runs: list[bytes], fresh: dict[bytes, list[int]]) -> bool:
        """Takes in a line that is no known block's, and tells whether it is a new one's."""
        if line.startswith(b"IN:"):
            self._listing = []
        elif listed := _LISTED.match(line):
            self._listing += (int(halfword, 16) for halfword in listed[1].split())
        elif line.startswith(_DUMPED):
            self._listing += memoryview(bytes.fromhex(line[len(_DUMPED) :].decode())).cast("H")
        elif line.startswith(b"Stopped execution"):
            del runs[-1:]
        elif run := _RUN.match(line):
            fresh[line] = _instructions(int(run[1], 16), self._listing)
            self._blocks[line] = []
            return True
        return False

    def _locate(self, fresh: dict[bytes, list[int]]) -> None:
        if fresh:
            sites = self._finder.sites({address for block in fresh.values() for address in block})
            for line, block in fresh.items():
                stretches = groupby(map(sites.get, block))
                self._blocks[line] = [(site, len(list(group))) for site, group in stretches]

    def _count(self, runs: list[bytes]) -> None:
        site = self._site
        in_call = self._in_call
        for line in runs:
            for own, count in self._blocks[line]:
                site = site if own is None else own
                if site != OUTSIDE:
                    self.by_site[site] += count
                    in_call += count
                elif in_call:
                    self.calls += 1
                    self.worst_call = max(self.worst_call, in_call)
                    in_call = 0
        self._site = site
        self._in_call = in_call


def _instructions(start: int, halfwords: list[int]) -> list[int]:
    """Where each starts. QEMU's own listing loses its way in Helium's."""
    addresses: list[int] = []
    position = 0
    while position < len(halfwords):
        addresses.append(start + 2 * position)
        position += 2 if halfwords[position] >= _FIRST_OF_TWO else 1
    return addresses
