"""The cost of a cycle of samples/experts.mlir, which has eight experts, against one expert alone.

python -m benchmarks.experts [--cycles N] [--runs N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import lusc

SAMPLES = Path(__file__).parent.parent / "samples"
GOAL = 1.3

ALONE = """
lus.include "experts.mlir"

lus.node @alone(%x: tensor<32xf32>) -> (%y: tensor<96xf32>) {
  %seed = arith.constant 0 : index
  %w = func.call @weights(%seed) : (index) -> tensor<96x128xf32>
  %y = lus.instance @expert(%x, %w) : (tensor<32xf32>, tensor<96x128xf32>) -> (tensor<96xf32>)
  lus.yield(%y : tensor<96xf32>)
}
"""


def seconds(instance: lusc.Instance, x: NDArray[np.float32]) -> float:
    start = time.perf_counter()
    instance.run({"x": x})
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()

    program = lusc.loads(ALONE, folder=SAMPLES)
    alone, eight = (program.instantiate(node, "native") for node in ("alone", "experts"))
    x = np.random.default_rng(0).normal(size=(args.cycles, 32)).astype(np.float32)

    # Expert 0 must answer alike in both. Sorting by expert then keeps each in the cache a while.
    routed = eight.run({"x": x})
    chosen = routed["chosen"].values
    expected = alone.run({"x": x[chosen == 0]})["y"].values
    np.testing.assert_allclose(routed["y"].values[chosen == 0], expected, atol=1e-5)
    workloads = {
        "one expert alone": (alone, x),
        "eight, chosen at random": (eight, x),
        "eight, chosen in long runs": (eight, x[np.argsort(chosen, kind="stable")]),
    }

    # Interleaved, and the least of each, so that a busy machine slows all alike.
    rounds = [[seconds(*workload) for workload in workloads.values()] for _ in range(args.runs)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for title, least in zip(workloads, best, strict=True):
        print(f"{title:<28}{least / args.cycles * 1e6:7.2f} µs a cycle{least / best[0]:7.2f}×")
    print(f"The goal is at most {GOAL}×.")


if __name__ == "__main__":
    main()
