"""Whatever nests stops at the limit with a located error, and works up to it."""

import pytest

from lus.base.limits import NESTING
from lus.diagnostics import Code, Error
from tests.lus.upstream.texts import parse, printed


def holding(attribute):
    return f'"test.op"() {{x = {attribute}}} : () -> ()'


def branches(depth, inside=""):
    return f"func.func @f(%c: i1) {{ {'scf.if %c { ' * depth}{inside}{'}' * depth} return }}"


def aliases(depth, body):
    lines = (f"#a{n + 1} = {body.format(f'#a{n}')}" for n in range(depth))
    return "\n".join(["#a0 = unit", *lines, holding(f"#a{depth}")])


NESTS = {
    "regions": branches,
    "generic regions": lambda n: '"test.op"() ({' * n + "}) : () -> ()" * n,
    "modules": lambda n: "module {" * n + "}" * n,
    "lists": lambda n: holding("[" * n + "]" * n),
    "dictionaries": lambda n: holding("{a = " * n + "1" + "}" * n),
    "tuples": lambda n: holding("tuple<" * n + "f32" + ">" * n),
    "function types": lambda n: holding("(" * n + "f32" + ") -> f32" * n),
    "dense lists": lambda n: holding(f"dense<{'[' * n}1{']' * n}> : tensor<{'1x' * min(n, 64)}i8>"),
    "axes": lambda n: holding(f"tensor<{'1x' * n}f32>"),
    "parentheses": lambda n: holding(f"affine_map<(a) -> ({'(' * n}a{')' * n})>"),
    "negations": lambda n: holding(f"affine_map<(a) -> ({'- ' * n}a)>"),
    "sums": lambda n: holding(f"affine_map<(a) -> (a{' + a' * n})>"),
    "locations": lambda n: holding("loc(" + '"a"(' * n + "unknown" + ")" * n + ")"),
    "aliases": lambda n: aliases(n, "[{}]"),
}


@pytest.mark.parametrize("depth", [NESTING + 3, 3000])
@pytest.mark.parametrize("kind", NESTS)
def test_too_deep(kind, depth):
    with pytest.raises(Error) as caught:
        parse(NESTS[kind](depth))
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.code is Code.LIMIT
    assert diagnostic.span.file == "test.mlir" and diagnostic.span.line and diagnostic.span.column


@pytest.mark.parametrize("kind", NESTS)
def test_deep_enough(kind):
    text = printed(parse(NESTS[kind](NESTING - 2)))
    assert printed(parse(text)) == text


def test_the_deepest_attribute_in_the_deepest_region():
    module = parse(branches(NESTING, NESTS["dictionaries"](NESTING - 1)))
    assert printed(parse(printed(module.clone(), generic=True))) == printed(module)


def test_aliases_that_double():
    with pytest.raises(Error, match="limit"):
        parse(aliases(40, "[{0}, {0}]"))


def test_a_long_call_stack_is_no_nesting():
    frames = (f'#l{n + 1} = loc(callsite(#l{n} at "f.py":{n}:1))' for n in range(500))
    text = "\n".join(['#l0 = loc("g.py":1:2)', *frames, '"test.op"() : () -> () loc(#l500)'])
    assert str(parse(text).body.block.first_op.location) == 'loc("g.py":1:2)'
