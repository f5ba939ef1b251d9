"""Shrinks a failing program in few trials, for when each trial costs a C compile."""

from dataclasses import replace

from tests.properties.program import BOOL, VALUE, Equation


def shrink(program, still_fails):
    """`still_fails` must be false for a program that the checker refuses."""
    progress = True
    while progress:
        progress, position = False, 0
        while position < len(candidates := list(_smaller(program))):
            if still_fails(candidates[position]):
                program, progress = candidates[position], True
            else:
                position += 1
    return program


def _smaller(program):
    if program.cycles > 4:
        yield replace(program, cycles=program.cycles // 2)
    if (tidy := _pruned(program)) != program:
        yield tidy
    for node in reversed(program.nodes):
        for simpler in _simpler(node):
            yield _pruned(program.with_node(simpler))


def _simpler(node):
    if node.declares_clocks:
        yield replace(node, declares_clocks=False)
    if node.name == "main":
        for side in ("outputs", "inputs"):
            ports = getattr(node, side)
            yield from (replace(node, **{side: _spliced(ports, n)}) for n in range(len(ports)))
    for n, equation in reversed(list(enumerate(node.equations))):
        for simpler in _replacements(equation):
            yield replace(node, equations=_spliced(node.equations, n, *simpler))
        for name, type in equation.results:
            others = [Equation((r,), _one(r[1])) for r in equation.results if r[0] != name]
            for operand in dict.fromkeys(VALUE.findall(equation.text)):
                if operand != name and _types(node).get(operand) == type:
                    rest = replace(node, equations=_spliced(node.equations, n, *others))
                    yield rest.substituted({name: operand})


def _replacements(equation):
    if not equation.text.startswith("arith.constant"):
        yield [Equation(((name, type),), _one(type)) for name, type in equation.results]
    before, every, after = equation.text.partition(" every ")
    if every:
        yield [equation._replace(text=" ".join([before, *after.partition(":")[1:]]).rstrip())]


def _one(type):
    literal = "true" if type.scalar == BOOL else "1.0" if type.is_float else "1"
    value = f"dense<{literal}>" if type.shape else literal
    return f"arith.constant {value}" + ("" if type == BOOL else f" : {type}")


def _types(node):
    ports = {port.value: port.type for port in node.inputs}
    return ports | {name: type for equation in node.equations for name, type in equation.results}


def _spliced(items, position, *new):
    return (*items[:position], *new, *items[position + 1 :])


def _pruned(program):
    """Without the equations, nodes and functions that nothing uses."""
    nodes, text = [], "@main("
    for node in reversed(program.nodes):
        if f"@{node.name}(" in text:
            nodes.insert(0, _without_dead_equations(node))
            text += str(nodes[0])
    functions = tuple(f for f in program.functions if f.split()[2].partition("(")[0] in text)
    return replace(program, nodes=tuple(nodes), functions=functions)


def _without_dead_equations(node):
    live, size = {port.value for port in node.outputs}, None

    def is_live(equation):
        pins = equation.text.startswith("lus.on_clock")
        return pins or any(name in live for name, _ in equation.results)

    while size != (size := len(live)):
        for equation in filter(is_live, node.equations):
            live.update(VALUE.findall(equation.text))
    return replace(node, equations=tuple(filter(is_live, node.equations)))
