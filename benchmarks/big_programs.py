"""Programs of about `size` ops, each shaped to strain another part of the compiler."""

from collections.abc import Callable, Iterable

DEEPEST_HIERARCHY = 100
CLOCK_NESTING = 4


def _node(name: str, equations: Iterable[str], result: str) -> str:
    body = "".join(f"  {equation}\n" for equation in equations)
    return f"lus.node @{name}(%v0: i32) -> (i32) {{\n{body}  lus.yield({result} : i32)\n}}\n"


def _sums(size: int) -> list[str]:
    return [f"%v{n} = arith.addi %v{n - 1}, %v{n // 2} : i32" for n in range(1, size + 1)]


def plain_function(size: int) -> str:
    """The yardstick: `arith` ops alone, for stock xDSL."""
    body = "".join(f"  {equation}\n" for equation in _sums(size))
    return f"func.func @main(%v0: i32) -> i32 {{\n{body}  func.return %v{size} : i32\n}}\n"


def _chain(size: int) -> list[str]:
    equations = _sums(size)
    for n in range(10, size + 1, 10):
        equations[n - 1] = f"%v{n} = lus.fby %zero %v{n - 1} : i32"
    return ["%zero = arith.constant 0 : i32", *equations]


def long_chain(size: int) -> str:
    """Sums, with a delay at every tenth."""
    return _node("main", _chain(size), f"%v{size}")


def reversed_order(size: int) -> str:
    """The same, with every value used before its definition."""
    return _node("main", reversed(_chain(size)), f"%v{size}")


def many_clocks(size: int) -> str:
    """A new carrier every five ops, in nests of four."""
    equations, value = ["%zero = arith.constant 0 : i32"], "%v0"
    for first in range(0, size // 5, CLOCK_NESTING):
        nest = range(first, first + CLOCK_NESTING)
        for n in nest:
            equations += [
                f"%c{n} = arith.cmpi sgt, {value}, %zero : i32",
                f"%s{n} = lus.when %c{n} {value} : i32",
                f"%t{n} = arith.addi %s{n}, %s{n} : i32",
            ]
            value = f"%t{n}"
        for n in reversed(nest):
            equations += [
                f"%u{n} = arith.addi {value}, %s{n} : i32",
                f"%m{n} = lus.merge %c{n} %u{n} %zero : i32",
            ]
            value = f"%m{n}"
    return _node("main", equations, value)


def deep_hierarchy(size: int) -> str:
    """Towers of nodes of ten ops, each node an instance of the one below, which has a delay."""
    nodes: list[str] = []
    towers: list[str] = []
    for n in range(size // 10):
        name = f"level{n}"
        if n % DEEPEST_HIERARCHY:
            last = f"%v9 = lus.instance @level{n - 1}(%v8) : (i32) -> (i32)"
            towers[-1] = name
        else:
            last = "%v9 = lus.fby %v0 %v8 : i32"
            towers.append(name)
        nodes.append(_node(name, [*_sums(8), last], "%v9"))
    calls = (f"%v{n + 1} = lus.instance @{t}(%v{n}) : (i32) -> (i32)" for n, t in enumerate(towers))
    return "".join(nodes) + _node("main", calls, f"%v{len(towers)}")


SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__: shape for shape in (long_chain, reversed_order, many_clocks, deep_hierarchy)
}
