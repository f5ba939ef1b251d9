"""Mutated traces end in a result or in a located error: no other exception, and no hang."""

import io
import os
import random
import re
import warnings
import zipfile
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile
from xdsl.dialects.builtin import f16, f32, i1, i16

from lus.base.types import c64, tensor
from lus.diagnostics import Error
from lusc.runtime.inputs import InputChecker
from lusc.support.ports import Condition, Interface, Port
from lusc.traces.csv_writer import CsvWriter
from lusc.traces.feed import Feed
from lusc.traces.jsonl import JsonWriter
from lusc.traces.reading import Binding, Opener
from lusc.traces.vcd import VcdWriter
from lusc.views.chronogram import Chronogram
from lusc.views.diagnostics import render

ROUNDS = 6000 if os.environ.get("LUSC_LONG") else 400

MANY = (
    Port("c", i1),
    Port("n", i16),
    Port("x", f32, (Condition(0, True),)),
    Port("t", tensor([2, 1], f16), (Condition(0, False),)),
    Port("z", c64),
)
FRAMES = (Port("x", tensor([3, 2], f32)),)
PIECES = [
    *(
        text.encode()
        for text in [
            "\n",
            "\r",
            ",",
            ";",
            "\t",
            "|",
            '"',
            "'",
            "[",
            "]",
            "{",
            "}",
            ":",
            ".",
            "-",
            "+",
            "e",
            "E",
            "0",
            "9",
            "j",
            "_",
            "%",
            "#",
            "\\",
            "é",
            "−",
            "∞",
            "٣",
            "²",
        ]
    ),
    *b"nan inf -inf NaN sNaN Infinity null true 1e999 1e-999 0e999999999999999999999 65520 32768".split(),
    *b"1,234 1.234 x t[0] t[9] t[1][0] t[,] \\ud800 \\u0000 |O V2 <U1 True -1 (2,) () f16 M8".split(),
    *[b" ", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\xff" * 4, b"\0" * 4, b"9" * 5000, b"[" * 2000],
]


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def archive(file, compression):
    """Undated, so that a seed always gives the same bytes."""
    arrays = {"c": [1, 0], "n": [3, -4], "x": [0.5], "t": [[[1], [2]]], "z": [1j, 2]}
    with zipfile.ZipFile(file, "w") as zipped:
        for key, array in arrays.items():
            zipped.writestr(zipfile.ZipInfo(f"{key}.npy"), saved(np.save, array), compression)


CSV = "c,n,x,t[0],t[1],z\ntrue,3,0.5,,,1+2j\nfalse,-4,,1.5,2e3,0\n"
JSONL = '{"c": true, "n": 3, "x": 0.5, "z": [1, 2]}\n{"c": false, "n": -4, "t": [[1.5], [2e3]], "z": [0, 0]}\n'
STEREO = np.linspace(-1, 1, 24).reshape(12, 2)
SEEDS = {
    "plain.csv": (MANY, CSV.encode()),
    "saved.csv": (
        MANY,
        ("Title\r\n" + CSV.replace(",", ";").replace(".", ",")).encode("utf-8-sig"),
    ),
    "wide.txt": (MANY, CSV.replace(",", "\t").encode("utf-16")),
    "plain.jsonl": (MANY, JSONL.encode()),
    "stored.npz": (MANY, saved(archive, zipfile.ZIP_STORED)),
    "deflated.npz": (MANY, saved(archive, zipfile.ZIP_DEFLATED)),
    "fortran.npy": (FRAMES, saved(np.save, np.asfortranarray(STEREO.reshape(4, 3, 2), ">f8"))),
    "pcm.wav": (FRAMES, saved(soundfile.write, STEREO, 8000, "PCM_24", format="WAVEX")),
    "integer.wav": ((Port("n", i16),), saved(soundfile.write, STEREO[:, 0], 8000, format="WAV")),
}


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(data) + 1)
        piece, end = chance.choice(PIECES), at + chance.choice([1, 1, 2, 8, 40])
        match chance.randrange(10):
            case 0:
                data[at:at] = piece
            case 1 | 2:
                data[at : at + len(piece)] = piece
            case 3:
                data[at : at + 1] = chance.randbytes(1)
            case 4:
                del data[at:end]
            case 5:
                data[at:at] = data[at:end] * chance.choice([1, 60])
            case 6:
                del data[at:]
            case _:  # a whole value, which leaves the structure sound
                if values := list(re.finditer(rb"-?[0-9][0-9.e]*|true|false", bytes(data))):
                    data[slice(*chance.choice(values).span())] = piece
    return bytes(data)


def read(path, ports):
    """Whatever is accepted must be good enough for an instance, the writers and the views."""
    interface, out = Interface("f", ports, ()), io.StringIO()
    with ExitStack() as stack:
        sources = Opener(interface, stack, lambda warning: None).sources([Binding(str(path))])
        feed = Feed(interface, sources, None)
        sinks = [CsvWriter(out, ports), JsonWriter(out, ports), VcdWriter(out, "f", ports)]
        sinks.append(Chronogram(out, interface, ports, feed.cycles_per_second))
        for chunk in feed.chunks(64):
            assert InputChecker(interface).many_cycles(chunk.streams, None)[1] == chunk.cycles
            assert feed.done <= 16 * path.stat().st_size
            for sink in sinks:
                sink.write(chunk)
        for sink in sinks:
            sink.finish()
    return feed.done


@pytest.mark.parametrize("name", SEEDS)
def test_mutants_give_a_result_or_a_located_error(tmp_path, name):
    (ports, data), path, endings = SEEDS[name], tmp_path / name, Counter()
    path.write_bytes(data)
    assert read(path, ports) >= 2
    for round in range(ROUNDS):
        path.write_bytes(mutated(data, random.Random(f"{name} {round}")))
        try:
            with warnings.catch_warnings(action="error"):
                read(path, ports)
            endings["result"] += 1
        except Error as error:
            assert str(path) in render(error.diagnostics), round
            endings["error"] += 1
    print(name, dict(endings))
    assert endings["result"] and endings["error"]
