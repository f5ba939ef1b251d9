"""Nodes that hand their inputs back, which show what a reader read and a writer writes."""

import json

from tests.cli import lusc

SAMPLED = """
lus.node @main(%c: i1, %x: f32) -> (%y: f32) clock { lus.on_clock ((base, base on %c) -> (base on %c)) } {
  lus.yield(%x : f32)
}
"""


def echo(**types):
    """`echo(x="f32")` has the input %x and the output %x_out."""
    inputs = ", ".join(f"%{label}: {type}" for label, type in types.items())
    outputs = ", ".join(f"%{label}_out: {type}" for label, type in types.items())
    values = ", ".join(f"%{label} : {type}" for label, type in types.items())
    return f"lus.node @main({inputs}) -> ({outputs}) {{\n  lus.yield({values})\n}}\n"


class Bench:
    """Runs programs in the current folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def run(self, program, *arguments, status=0, **options):
        source = self.write("program.mlir", program)
        return lusc("run", source, "--backend", "reference", *arguments, status=status, **options)

    def columns(self, program, *arguments, **options):
        """Each output's value in each cycle."""
        out = self.run(program, *arguments, "--format", "jsonl", **options).out
        rows = [json.loads(line) for line in out.splitlines()]
        return {key.removesuffix("_out"): [row[key] for row in rows] for key in rows[0]}

    def refusal(self, program, *arguments):
        err = self.run(program, *arguments, status=1).err
        assert "error[input]" in err
        return err

    def files(self):
        return sorted(path.name for path in self.folder.iterdir() if path.name != "program.mlir")
