"""The error of each dot algorithm on a product of random matrices, as a Markdown table.

python -m benchmarks.dot_algorithms [--backend native|reference]
"""

import argparse

import numpy as np

import lusc
from lus.composites.dot import ALGORITHMS

SIZE = 256


def program(algorithm: str) -> lusc.Program:
    matrix = f"tensor<{SIZE}x{SIZE}xf64>"
    return lusc.loads(f"""
        lus.node @main(%a: {matrix}, %b: {matrix}) -> (%y: {matrix}) {{
          %y = lus.composite "dot"(%a, %b) {{spec = "mk,kn->mn", algorithm = "{algorithm}"}}
              : ({matrix}, {matrix}) -> {matrix}
          lus.yield(%y : {matrix})
        }}""")


def errors(backend: str) -> dict[str, float]:
    """The root mean square of the error, over that of the exact product."""
    a, b = np.random.default_rng(0).normal(size=(2, SIZE, SIZE))
    exact = a.astype(np.longdouble) @ b.astype(np.longdouble)
    products = {
        name: program(name).instantiate(backend=backend).step({"a": a, "b": b})["y"]
        for name in ALGORITHMS
    }
    norm = np.linalg.norm
    return {name: float(norm(y - exact) / norm(exact)) for name, y in products.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["native", "reference"], default="native")
    print("| Algorithm | Relative error | Good bits |\n|---|---|---|")
    for name, error in errors(parser.parse_args().backend).items():
        print(f"| `{name}` | {error:.1e} | {-np.log2(error):.1f} |")


if __name__ == "__main__":
    main()
