"""Terms as SMT-LIB text, with integers as such or as bit vectors.

Every name is made up here, so no text of a user reaches a solver. A variable's name ends in `NOW`,
which `at` replaces by the number of a cycle.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import inf
from typing import Any

from lusc.prover.logic import terms as t
from lusc.prover.logic.floats import TRUNCATED_BITS, FloatOp, Format
from lusc.prover.logic.terms import Number, Sort, Term
from lusc.prover.logic.walking import subterms

NOW = "@"
NEXT = "$"

_ROUNDING_MODES = {
    "floor": "RTN",
    "ceil": "RTP",
    "trunc": "RTZ",
    "round": "RNA",
    "roundeven": "RNE",
}


def at(text: str, cycle: int) -> str:
    return text.replace(NOW, f"_{cycle}").replace(NEXT, f"_{cycle + 1}")


def name_of(variable: Term, when: str = NOW) -> str:
    return f"v{variable.value.number}{when}"


def conjunction(parts: Iterable[str]) -> str:
    return f"(and true {' '.join(parts)})"


class IntegerWriter:
    """Writes integers as integers."""

    def sort_of(self, term: Term) -> str:
        return term.sort

    def limits(self, variable: Term, when: str = NOW) -> str:
        """Says that a variable lies within its bounds."""
        name = name_of(variable, when)
        low = [self._ordered(variable, variable.low, name)] if variable.low > -inf else []
        high = [self._ordered(variable, name, variable.high)] if variable.high < inf else []
        return " ".join(low + high)

    def formula(self, term: Term) -> str:
        return self.using([term], lambda names: names[0])

    def using(self, roots: Sequence[Term], body: Callable[[list[str]], str]) -> str:
        """Writes `body` of the roots' names, inside the bindings that define them."""
        names: dict[Term, str] = {}
        bindings: list[str] = []
        for term in subterms(roots):
            if term.args:
                text = self._application(term, [names[arg] for arg in term.args])
                names[term] = f"t{len(bindings)}"
                bindings.append(f"(let (({names[term]} {text})) ")
            else:
                names[term] = self._constant(term) if term.is_constant else name_of(term)
        return "".join(bindings) + body([names[root] for root in roots]) + ")" * len(bindings)

    def assignment(self, state: Term, term: Term, text: str) -> str:
        return f"(= {name_of(state, NEXT)} {text})"

    def _ordered(self, variable: Term, *sides: Any) -> str:
        return f"(<= {' '.join(x if isinstance(x, str) else _numeral(x) for x in sides)})"

    def _constant(self, term: Term) -> str:
        return _numeral(term.value)

    def _application(self, term: Term, args: list[str]) -> str:
        if term.op == "wrap":
            return _wrapped(term, args[0])
        if term.op.startswith("bv"):
            bits = max(map(t.width, term.args))
            vector = f"({term.op} {' '.join(f'((_ int2bv {bits}) {arg})' for arg in args)})"
            half = 1 << bits - 1
            return f"(- (mod (+ (bv2nat {vector}) {half}) {2 * half}) {half})"
        return f"({term.op} {' '.join(args)})"


def _numeral(number: Number) -> str:
    if isinstance(number, bool):
        return "true" if number else "false"
    if number < 0:
        return f"(- {_numeral(-number)})"
    if isinstance(number, Fraction):
        return f"(/ {number.numerator}.0 {number.denominator}.0)"
    return str(number)


def _wrapped(term: Term, x: str) -> str:
    (exact,) = term.args
    span = 1 << term.value
    if exact.low < term.low - span or exact.high > term.high + span:
        return f"(- (mod (+ {x} {span // 2}) {span}) {span // 2})"
    text = x
    if exact.high > term.high:
        text = f"(ite (> {x} {term.high}) (- {x} {span}) {text})"
    if exact.low < term.low:
        text = f"(ite (< {x} (- {span // 2})) (+ {x} {span}) {text})"
    return text


class BitWriter(IntegerWriter):
    """Writes each integer as a signed bit vector that is just wide enough for its bounds."""

    def sort_of(self, term: Term) -> str:
        return f"(_ BitVec {t.width(term)})" if term.sort is Sort.INT else term.sort

    def assignment(self, state: Term, term: Term, text: str) -> str:
        if state.sort is Sort.INT:
            text = _resized(text, t.width(term), t.width(state))
        return super().assignment(state, term, text)

    def _ordered(self, variable: Term, *sides: Any) -> str:
        bits = t.width(variable)
        return f"(bvsle {' '.join(x if isinstance(x, str) else _vector(x, bits) for x in sides)})"

    def _constant(self, term: Term) -> str:
        return _vector(term.value, t.width(term)) if term.sort is Sort.INT else _numeral(term.value)

    def _application(self, term: Term, args: list[str]) -> str:
        if term.args[-1].sort is Sort.BOOL:
            return super()._application(term, args)

        def sized(bits: int) -> list[str]:
            return [
                _resized(text, t.width(arg), bits) if arg.sort is Sort.INT else text
                for arg, text in zip(term.args, args, strict=True)
            ]

        widest = max(t.width(arg) for arg in term.args if arg.sort is Sort.INT)
        if term.sort is Sort.BOOL:
            return f"({'=' if term.op == '=' else 'bvsle'} {' '.join(sized(widest))})"
        bits = t.width(term)
        match term.op:
            case "wrap":
                return sized(bits)[0]
            case "float":
                return _float(
                    term.value, sized(term.value.source.bits if term.value.source else widest)
                )
            case "div" | "mod":
                return _resized(_divided(term, widest + 1, *sized(widest + 1)), widest + 1, bits)
            case "*" if term.args[0].value == -1:
                return f"(bvneg {sized(bits)[1]})"
            case _:  # The low bits of these need only the low bits of their operands.
                name = {"+": "bvadd", "*": "bvmul"}.get(term.op, term.op)
                return f"({name} {' '.join(sized(bits))})"


def _vector(number: int, bits: int) -> str:
    return f"(_ bv{number % (1 << bits)} {bits})"


def _resized(text: str, bits: int, wanted: int) -> str:
    if wanted > bits:
        return f"((_ sign_extend {wanted - bits}) {text})"
    return text if wanted == bits else f"((_ extract {wanted - 1} 0) {text})"


def _divided(term: Term, bits: int, x: str, y: str) -> str:
    divisor = term.args[1]
    if divisor.is_constant and divisor.value.bit_count() == 1:
        if term.op == "mod":
            return f"(bvand {x} {_vector(divisor.value - 1, bits)})"
        return f"(bvashr {x} {_vector(divisor.value.bit_length() - 1, bits)})"
    # Below zero, the floor of x / y is ~(~x / y), and the remainder is y + ~(~x % y).
    is_negative = f"(bvslt {x} {_vector(0, bits)})"
    size = f"(ite {is_negative} (bvnot {x}) {x})"
    if term.op == "div":
        return f"(let ((q (bvudiv {size} {y}))) (ite {is_negative} (bvnot q) q))"
    return f"(let ((r (bvurem {size} {y}))) (ite {is_negative} (bvadd {y} (bvnot r)) r))"


def _recoded(text: str, format: Format) -> str:
    """Turns a float's code into its bits, or back."""
    magnitude = _vector((1 << format.bits - 1) - 1, format.bits)
    is_negative = f"(bvslt b {_vector(0, format.bits)})"
    return f"(let ((b {text})) (ite {is_negative} (bvxor b {magnitude}) b))"


def _to_float(format: Format) -> str:
    return f"(_ to_fp {format.exponent_bits} {format.fraction_bits + 1})"


def _float(op: FloatOp, args: list[str]) -> str:
    if op.source:
        args = [f"({_to_float(op.source)} {_recoded(arg, op.source)})" for arg in args]
    if op.result is None:
        return f"((_ fp.to_sbv {TRUNCATED_BITS}) RTZ {args[0]})"
    if op.name in _ROUNDING_MODES:
        function = f"fp.roundToIntegral {_ROUNDING_MODES[op.name]}"
    else:
        function = f"{_to_float(op.result)} RNE" if op.name == "convert" else f"fp.{op.name} RNE"
    nan = _vector(op.result.nan, op.result.bits)
    code = _recoded("(fp.to_ieee_bv f)", op.result)
    return f"(let ((f ({function} {' '.join(args)}))) (ite (fp.isNaN f) {nan} {code}))"


def read_values(answer: str) -> list[Number]:
    """Reads the answer to a `get-value`. An irrational number raises `ValueError`."""
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", answer):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return [_number(value) for _, value in stack[0][0]]


def _number(item: Any) -> Number:
    match item:
        case "true" | "false":
            return item == "true"
        case str() if item.startswith("#"):
            digit_bits = 4 if item[1] == "x" else 1
            return t.wrapped(int(item[2:], 1 << digit_bits), digit_bits * len(item[2:]))
        case str():
            return Fraction(item) if "." in item else int(item)
        case ["-", x]:
            return -_number(x)
        case ["/", x, y]:
            return Fraction(_number(x)) / _number(y)
        case _:
            raise ValueError(f"{item} is no rational number")
