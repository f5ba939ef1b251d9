"""Check plus lower, text to text, against stock xDSL parsing and verifying as many `arith` ops.

python -m benchmarks.scaling [SIZE…] [--runs N]
"""

import argparse
import gc
import time
from collections.abc import Callable
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import arith, builtin, func
from xdsl.parser import Parser

from benchmarks.big_programs import SHAPES, plain_function
from lus.text.printer import to_text
from lusc import pipeline

SIZES = (1_000, 10_000, 100_000)
GOAL = 2.5


def parse_and_verify(text: str) -> None:
    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, func.Func):
        context.load_dialect(dialect)
    Parser(context, text).parse_module().verify()


def check_and_lower(text: str) -> None:
    checked = pipeline.check_text(text, "generated.mlir", Path())
    checked.require()
    to_text(pipeline.lower(checked.module))


def seconds(job: Callable[[str], None], text: str) -> float:
    gc.collect()
    start = time.process_time()
    job(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", metavar="SIZE", nargs="*", type=int, default=SIZES)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    jobs = {"stock xDSL": (parse_and_verify, plain_function)}
    jobs |= {name: (check_and_lower, shape) for name, shape in SHAPES.items()}
    for job, shape in jobs.values():
        job(shape(100))  # Dialects load on first use.

    print(f"{'program':<16}{'ops':>9}{'seconds':>9}{'µs an op':>10}{'× xDSL':>8}")
    for size in args.sizes:
        work = [(job, shape(size)) for job, shape in jobs.values()]
        rounds = [[seconds(job, text) for job, text in work] for _ in range(args.runs)]
        best = [min(times) for times in zip(*rounds, strict=True)]
        for name, least in zip(jobs, best, strict=True):
            each, ratio = least / size * 1e6, least / best[0]
            print(f"{name:<16}{size:>9,}{least:>9.2f}{each:>10.0f}{ratio:>8.2f}")
    print(f"The goal is at most {GOAL}× at every size.")


if __name__ == "__main__":
    main()
