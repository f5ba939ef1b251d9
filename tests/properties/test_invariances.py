"""What a program means does not depend on how it is written."""

from dataclasses import replace

from hypothesis import given, strategies

from lus.base.cloning import module_of
from lus.ops import lus_context
from lus.text.printer import to_text
from lusc import pipeline
from lusc.universe import PASSES
from tests.properties.generator import programs
from tests.properties.modes import examples
from tests.properties.traces import difference, interface_of, interpret, random_inputs

AWKWARD_NAMES = ("%{}", "%x_{}", "%state.{}", "%int{}", "%$-{}", "%arg{}", "%out{}_1")
shuffler = strategies.randoms(use_true_random=True)


def checked(source):
    return pipeline.check_text(str(source)).require()


def assert_same_meaning(program, original, *variants):
    interface = interface_of(original)
    rows = random_inputs(interface, min(program.cycles, 20), program.seed)
    expected = interpret(original, rows)
    for variant in variants:
        ports = interface_of(variant)
        assert (ports.inputs, ports.outputs) == (interface.inputs, interface.outputs)
        assert difference(expected, interpret(variant, rows)) is None


@examples(40)
@given(programs())
def test_inference_finds_the_clocks_that_the_program_was_built_on(program):
    result = pipeline.check_text(str(program))
    result.require()
    for node in program.nodes:
        signature = result.signatures[node.name]
        found = (", ".join(map(signature.text, s)) for s in (signature.inputs, signature.outputs))
        assert "({}) -> ({})".format(*found) == node.signature


@examples(25)
@given(programs(), strategies.booleans())
def test_printing_and_parsing(program, generic):
    text = to_text(pipeline.parse_text(str(program)), generic)
    assert to_text(pipeline.parse_text(text), generic) == text
    original = checked(program)
    assert_same_meaning(program, original, checked(text), checked(to_text(original, generic)))


@examples(25)
@given(programs(), shuffler)
def test_shuffling_equations_and_nodes(program, random):
    def shuffled(items):
        return tuple(random.sample(items, len(items)))

    nodes = (replace(node, equations=shuffled(node.equations)) for node in shuffled(program.nodes))
    assert_same_meaning(program, checked(program), checked(program.with_nodes(nodes)))


@examples(25)
@given(programs(), shuffler)
def test_renaming_values(program, random):
    def renamed(node):
        names = [name for equation in node.equations for name, _ in equation.results]
        numbers = random.sample(range(len(names)), len(names))
        new = (random.choice(AWKWARD_NAMES).format(number) for number in numbers)
        return node.substituted(dict(zip(names, new, strict=True)))

    variant = program.with_nodes(map(renamed, program.nodes))
    assert_same_meaning(program, checked(program), checked(variant))
    pipeline.parse_text(to_text(pipeline.lower(checked(variant))))


@examples(25)
@given(programs())
def test_inlining_every_instance(program):
    inlined = checked(str(program).replace("lus.instance @", "lus.instance inline @"))
    PASSES["lus-inline"]().apply(lus_context(), inlined)
    assert "lus.instance" not in to_text(inlined)
    assert_same_meaning(program, checked(program), inlined, checked(to_text(inlined)))


@examples(15)
@given(programs())
def test_lowering_gives_the_same_text_every_time(program):
    first, second = checked(program), checked(program)
    texts = {to_text(pipeline.lower(module)) for module in (first, second, module_of(first.ops))}
    assert len(texts) == 1
