"""Prints a C tree, with the parentheses that it needs and those that compilers warn for."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lusc.codegen.c import tree as c

_POSTFIX, _PREFIX, _PRODUCT, _SUM, _LOOSE, _SELECT = range(6)
_LEVELS = {"*": _PRODUCT, "/": _PRODUCT, "%": _PRODUCT, "+": _SUM, "-": _SUM}
_COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))
_INDENT = "  "


def text(statements: Iterable[c.Statement]) -> str:
    return "".join(f"{line}\n" for line in _lines(statements, ""))


def expression(term: c.Term) -> str:
    return _format(term)[0]


def _operand(term: c.Term, loosest: int) -> str:
    printed, level = _format(term)
    return printed if level <= loosest else f"({printed})"


def _format(term: c.Term) -> tuple[str, int]:
    """The text, and how loosely it binds."""
    match term:
        case c.Name(name):
            return name, _PREFIX if name[0] == "-" else _POSTFIX
        case int():
            return str(int(term)), _PREFIX if term < 0 else _POSTFIX
        case c.Binary():
            return _binary(term)
        case c.Index(array, index):
            return f"{_operand(array, _POSTFIX)}[{expression(index)}]", _POSTFIX
        case c.Call(callee, arguments):
            return f"{callee}({', '.join(map(expression, arguments))})", _POSTFIX
        case c.Later(value):
            return _format(value)
        case c.Cast(type, operand):
            return f"({type}){_operand(operand, _PREFIX)}", _PREFIX
        case c.Member(owner, name, operator):
            return f"{_operand(owner, _POSTFIX)}{operator}{name}", _POSTFIX
        case c.Unary(operator, operand):
            inner = _operand(operand, _PREFIX)
            return operator + (f"({inner})" if inner[0] == operator else inner), _PREFIX
        case c.Select(condition, if_true, if_false):
            parts = (_operand(part, _LOOSE) for part in (condition, if_true, if_false))
            return "{} ? {} : {}".format(*parts), _SELECT
        case c.Braces(items):
            return f"{{{', '.join(map(expression, items))}}}", _POSTFIX
    raise TypeError(f"not a C expression: {term!r}")


def _binary(term: c.Binary) -> tuple[str, int]:
    level = _LEVELS.get(term.operator, _LOOSE)
    if level != _LOOSE:
        left = level
        right = level - 1
    else:
        left = right = _SUM if term.operator in _COMPARISONS else _PREFIX
    return f"{_operand(term.left, left)} {term.operator} {_operand(term.right, right)}", level


def _declarator(type: str, name: str) -> str:
    return type + name if type.endswith("*") or not name else f"{type} {name}"


def _declaration(declared: c.Declare) -> str:
    head = _declarator(declared.type, declared.name)
    return head if declared.value is None else f"{head} = {expression(declared.value)}"


def _comment(words: str) -> str:
    """Breaks up whatever could end the comment, open another, or form a trigraph."""
    printable = re.sub(r"[^ -~]|\\", "?", words)
    return "/* " + re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", printable) + " */"


def _lines(statements: Iterable[c.Statement], indent: str) -> Iterator[str]:
    for statement in statements:
        match statement:
            case c.Declare():
                yield f"{indent}{_declaration(statement)};"
            case c.Assign(target, value, operator):
                yield f"{indent}{expression(target)} {operator} {expression(value)};"
            case c.Do(effect):
                yield f"{indent}{expression(effect)};"
            case c.Return(value):
                yield f"{indent}return{'' if value is None else ' ' + expression(value)};"
            case c.Comment(words):
                yield indent + _comment(words)
            case c.Line(line):
                yield line if line[:1] in ("#", "") else indent + line
            case c.Asm():
                yield f"{indent}__asm__ __volatile__("
                yield from (indent + _INDENT + line for line in _assembly(statement))
            case _:
                yield from _compound(statement, indent)


def _assembly(block: c.Asm) -> Iterator[str]:
    yield from (f'"{line}\\n"' for line in block.lines)
    for operands in block.outputs, block.inputs:
        yield ": " + ", ".join(f'[{name}] "{kind}"({name})' for name, kind in operands.items())
    yield ": " + ", ".join(f'"{name}"' for name in block.clobbers) + ");"


def _compound(statement: c.Statement, indent: str) -> Iterator[str]:
    def braced(head: str, body: Sequence[c.Statement], tail: str | None = "}") -> Iterator[str]:
        yield f"{indent}{head}{{"
        yield from _lines(body, indent + _INDENT)
        if tail:
            yield indent + tail

    match statement:
        case c.If(condition, then, otherwise):
            yield from braced(f"if ({expression(condition)}) ", then, None if otherwise else "}")
            if otherwise:
                yield from braced("} else ", otherwise)
        case c.For(name, start, stop, body, step, type):
            first = c.Declare(type, name, start)
            test = c.Binary("<", c.Name(name), stop)
            advance = f"{name}++" if step == 1 else f"{name} += {expression(step)}"
            yield from braced(f"for ({_declaration(first)}; {expression(test)}; {advance}) ", body)
        case c.While(condition, body):
            yield from braced(f"while ({expression(condition)}) ", body)
        case c.Compound(body):
            yield from braced("", body)
        case c.Struct(name, members, keyword):
            yield from braced(f"typedef {keyword} {name} ", members, f"}} {name};")
        case c.Function(result, name, parameters, body):
            listed = ", ".join(map(_declaration, parameters)) or "void"
            head = f"{_declarator(result, name)}({listed})"
            if body is None:
                yield f"{indent}{head};"
            else:
                yield from braced(f"{head} ", body)
                yield ""
        case _:
            raise TypeError(f"not a C statement: {statement!r}")
