"""What must be known before the program runs: constants, sizes and types."""

from dataclasses import replace

from lus.base import limits
from lus.diagnostics import Code, Error
from lusc.arrays.dtypes import require_room
from lusc.lustre.core.body import label_for
from lusc.lustre.core.conversions import INTEGERS, conformed, mismatch, settled
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.terms import Flow, Numeral, Pending, Term, known_array
from lusc.lustre.core.types import BOOLEAN, BUILT_IN_TYPES, DataType
from lusc.lustre.syntax import tree

_COMPLEX_OF = {BUILT_IN_TYPES[part]: BUILT_IN_TYPES[f"complex<{part}>"] for part in ("f32", "f64")}
_PART_OF = {whole: part for part, whole in _COMPLEX_OF.items()}


def require_constant(env: Environment, term: Term, role: str) -> Flow | Numeral:
    if isinstance(term, Pending):
        term = settled(env, term)
    if known_array(term) is None:
        message = f"{role} must be a constant, but {env.quote(term)} is not"
        raise env.error(Code.TYPE, message, term)
    return term


def constant_of(env: Environment, expression: tree.Expression, role: str) -> Flow | Numeral:
    term = env.within(constant_role=role, guard=None).single(expression)
    return require_constant(env, term, role)


def integers_of(env: Environment, expression: tree.Expression, role: str) -> list[int]:
    """Evaluates a constant integer, or a list of them."""
    term = constant_of(env, expression, role)
    numbers = known_array(term)
    if numbers is None or term.type.kind not in INTEGERS or numbers.ndim > 1:
        raise mismatch(env, term, f"{role} is an integer")
    integers = [int(number) for number in numbers.flat]
    if max(map(abs, integers)) >= 2**64:
        raise env.error(Code.LIMIT, f"{role} is too large", term)
    return integers


def integer_of(
    env: Environment, expression: tree.Expression, role: str, least: int | None = None
) -> int:
    number, *others = integers_of(env, expression, role)
    if others:
        raise env.error(Code.TYPE, f"{role} is one integer, not a list", expression)
    if least is not None and number < least:
        raise env.error(Code.TYPE, f"{role} is at least {least}, not {number}", expression)
    return number


def string_of(env: Environment, expression: tree.Expression, role: str) -> str:
    if not isinstance(expression, tree.StringExpr):
        raise env.error(Code.TYPE, f"{role} is a string in double quotes", expression)
    return expression.text


def check_requirements(env: Environment, node: tree.NodeDecl) -> None:
    """Refuses a use whose static arguments fail a `require` of the node's body."""
    for statement in node.body or ():
        if isinstance(statement, tree.RequireStmt):
            role = "a requirement"
            holds = constant_of(env.scalar(), statement.condition, role)
            if not conformed(env, holds, BOOLEAN, role).tensor.item(role):
                message = f"{node.name.text} requires that {statement.message}"
                raise env.error(Code.TYPE, message, statement.condition)


def declared_constant(env: Environment, declaration: tree.ConstDecl) -> Flow | Numeral:
    name = declaration.name.text
    if declaration.value is None:
        help = f"give it one here, or with `--const {name}=VALUE`"
        raise env.error(Code.UNDEFINED, f"the constant {name} has no value", declaration.name, help)
    term = constant_of(env, declaration.value, f"the value of {name}")
    return named_constant(env, declaration, term)


def named_constant(
    env: Environment, declaration: tree.ConstDecl, term: Flow | Numeral
) -> Flow | Numeral:
    """Gives a value the name of a constant, and its type if it states one."""
    label = label_for(declaration.name.text)
    if declaration.type is not None:
        type = type_of(env, declaration.type)
        term = conformed(env, term, type, declaration.name.text)
        _require_within(env, term, type)
    place = env.location(declaration.name.extent) if term.type.shape else None
    if isinstance(term, Numeral):
        return replace(term, name=label, tensors={}, declared_at=place)
    return replace(term, tensor=replace(term.tensor, name=label, declared_at=place))


def _require_within(env: Environment, constant: Flow, type: DataType) -> None:
    if type.bounds is not None:
        low, high = type.bounds
        numbers = constant.tensor.known("value")
        if numbers.min() < low or numbers.max() > high:
            raise env.error(Code.TYPE, f"this constant is not from {low} to {high}", constant)


def unsupported(env: Environment, feature: str, place: tree.Phrase) -> Error:
    return env.error(Code.UNSUPPORTED, f"{feature} are not supported", place)


def type_of(env: Environment, written: tree.TypeSyntax) -> DataType:
    match written:
        case tree.NamedType(text=name):
            if type := env.names.find_type(name) or BUILT_IN_TYPES.get(name):
                return type
            if env.body.program.damage.explains_missing(name):
                raise Error([])
            help = env.suggestion(name, "type", BUILT_IN_TYPES)
            raise env.error(Code.UNDEFINED, f"there is no type {name}", written, help)
        case tree.AppliedType(head=tree.NamedType(text="element")):
            return type_of(env, written.argument).element
        case tree.AppliedType(head=tree.NamedType(text="complex" | "re")):
            return _complex_or_part(env, written)
        case tree.AppliedType():
            return type_of(env, written.head).with_shape(type_of(env, written.argument).shape)
        case tree.SubrangeType():
            return _subrange(env, written)
        case tree.ArrayType():
            item = type_of(env, written.item)
            sizes = [integer_of(env, size, "a size", least=1) for size in written.sizes]
            return sized(env, item, (*sizes, *item.shape), written.extent)
        case _:
            assert isinstance(written, tree.UnsupportedType)
            raise unsupported(env, written.feature, written)


def _complex_or_part(env: Environment, written: tree.AppliedType) -> DataType:
    """Reads `complex<T>`, whose parts have the type `T`, or `re<Z>`, the type of a part."""
    given = type_of(env, written.argument)
    wanted = _COMPLEX_OF if written.head.text == "complex" else _PART_OF
    if given.element not in wanted:
        message = f"{' or '.join(map(str, wanted))} is needed here, not {given.element}"
        raise env.error(Code.TYPE, message, written.argument)
    return wanted[given.element].with_shape(given.shape)


def sized(env: Environment, item: DataType, shape: tuple[int, ...], extent: range) -> DataType:
    """Returns a tensor type, unless it is past a limit."""
    if len(shape) > limits.RANK:
        raise env.error(Code.LIMIT, f"a tensor has at most {limits.RANK} axes", extent)
    with env.building(extent):
        require_room(shape, item.dtype)
    return item.with_shape(shape)


def _subrange(env: Environment, written: tree.SubrangeType) -> DataType:
    base = type_of(env, written.base)
    if base.kind not in INTEGERS or base.shape:
        raise env.error(Code.TYPE, f"a subrange is of integers, not of {base}", written.base)
    low, high = (
        int(conformed(env, constant_of(env, end, "a bound"), base, "a bound").tensor.item("bound"))
        for end in (written.low, written.high)
    )
    if low > high:
        raise env.error(Code.TYPE, f"no integer is from {low} to {high}", written)
    return replace(base, bounds=(low, high))


def as_type(env: Environment, expression: tree.Expression) -> tree.TypeSyntax:
    """Reads a static argument as a type. The parser cannot tell `f32[3]` from `table[3]`."""
    match expression:
        case tree.NameExpr():
            return tree.NamedType(expression.extent, expression.text)
        case tree.IndexExpr():
            item = as_type(env, expression.operand)
            return tree.ArrayType(expression.extent, item, expression.subscripts)
        case tree.RepeatExpr():
            item = as_type(env, expression.item)
            return tree.ArrayType(expression.extent, item, [expression.count])
    raise env.error(Code.TYPE, f"a type is needed here, not {env.quote(expression)}", expression)
