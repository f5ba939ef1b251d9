"""Small random edits of program text. Most keep it lexable, so that they reach the later stages."""

import re

_TOKEN = re.compile(r'"[^"\n]*"|[%@#^!]?[a-zA-Z_][\w$.]*|%\d+|\d+(?:\.\d*(?:e[-+]?\d+)?)?|->|\S')
_NUMBER = re.compile(r"(?<![a-wyzA-Z_%#\d])\d+")
TYPE = re.compile(r"tensor<[\w?]*>|\b(?:[if]\d+|index)\b")
_ELEMENT = re.compile(r"(?<=x)(?:[if]\d+|index)\b")
OP = re.compile(r"\b(?:arith|math|complex|tensor|linalg|scf|func|lus)\.\w+")
_STRING = re.compile(r'(?<=")[^"\n]*(?="[^"\n]*(?:"[^"\n]*"[^"\n]*)*$)', re.M)
_GROUP = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
ENTRY = re.compile(r"(?<=\w = )(?:\[[^\]\n]*\]|[^,}\n<]*(?:<[^>\n]*>)?)(?=[,}])")
_ITEM = re.compile(r", [^,()\[\]{}<>:\n]+")

NUMBERS = [
    "0",
    "0",
    "1",
    "1",
    "2",
    "3",
    "4",
    "7",
    "64",
    "-1",
    "-2",
    "255",
    "65536",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551616",
    "0x7F",
    "1.5",
    "1e400",
]
ELEMENTS = [
    "i1",
    "i8",
    "i32",
    "i64",
    "index",
    "f16",
    "bf16",
    "f32",
    "f64",
    "complex<f32>",
    "complex<i8>",
    "i0",
    "i7",
    "i128",
    "ui8",
    "si32",
    "f80",
    "f8E5M2",
    "tf32",
    "!a.b",
]
TYPES = [
    *ELEMENTS,
    *[
        "tensor<f32>",
        "tensor<i1>",
        "tensor<0xf32>",
        "tensor<?xf32>",
        "tensor<*xf32>",
        "tensor<1x1xi32>",
        "tensor<99999999999xf32>",
        "vector<4xf32>",
        "vector<[4]xf32>",
        "memref<4xf32>",
        "memref<*xf32>",
        "none",
        "tuple<>",
    ],
    "tensor<4xf32, 1>",
    "() -> ()",
]
ATTRIBUTES = [
    *[
        "unit",
        "0",
        "-1",
        "1.5",
        "true",
        '""',
        '"x"',
        "[]",
        "[[]]",
        "[1]",
        "[0,0]",
        '["a"]',
        "[{}]",
        "{}",
        "@f",
        "@a::@b",
        "f32",
        "array<i64>",
        "array<i32:1>",
        "array<i64:-1>",
        "array<i32:0,0>",
        "array<f32:1.0>",
        "dense<1>:tensor<2xi64>",
        "dense<>:tensor<0xi64>",
        "#a.b<c>",
        "loc(unknown)",
    ],
    "[affine_map<() -> ()>]",
    "affine_map<(a)[b] -> (a + b)>",
]
CHARACTERS = [
    *'(){}[]<>,:=%@#^!"\\-.*?x01 \n\t\r\0',
    "é",
    "²",
    "٣",
    "\u2028",
    "\ufeff",
    "->",
    "//",
    "...",
    "{-#",
    "\\FF",
]
WORD_PIECES = [
    *"01()^ ,-.>kmnbAz",
    "->",
    "...",
    "^0",
    "^99999999999999999999",
    "é",
    "²",
    "٣",
    "\\00",
    "\\n",
    "()",
]


def _replace(pattern, choose):
    def edit(random, text, _):
        found = list(pattern.finditer(text))
        if not found:
            return text
        match = random.choice(found)
        return text[: match.start()] + choose(random, match[0], found) + text[match.end() :]

    return edit


def _everywhere(pattern, choices):
    """Consistent changes keep the types in agreement, and so get past the parser."""

    def edit(random, text, _):
        old, new = random.choice(pattern.findall(text) or [""]), random.choice(choices)
        return pattern.sub(lambda match: new if match[0] == old else match[0], text)

    return edit


def _one_of(choices):
    return lambda random, *_: random.choice(choices)


def _similar(random, old, found):
    def kind(token):
        return "a" if token[0].isalpha() else "0" if token[0].isdigit() else token[0]

    return random.choice([match[0] for match in found if kind(match[0]) == kind(old)])


def scramble(random, word):
    """For the small languages inside strings."""
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(word))
        word = word[:at] + random.choice(["", *WORD_PIECES]) + word[at + random.randint(0, 2) :]
    return word


def _characters(random, text, _):
    at = random.randint(0, len(text))
    return text[:at] + random.choice(["", *CHARACTERS]) + text[at + random.randint(0, 1) :]


def _lines(random, text, other):
    lines = text.split("\n")
    line = lines[source := random.randrange(len(lines))]
    if random.random() < 0.6:
        del lines[source]
    if random.random() < 0.7:
        new = random.choice([line, line, random.choice(other.split("\n"))])
        lines.insert(random.randint(0, len(lines)), new)
    return "\n".join(lines)


def _other_op(random, text, other):
    return _replace(OP, _one_of(OP.findall(other + text) or ["a.b"]))(random, text, other)


_EDITS = {
    _replace(_TOKEN, _similar): 6,
    _replace(_TOKEN, lambda random, old, _: random.choice(["", f"{old} {old}"])): 1,
    _replace(_NUMBER, _one_of(NUMBERS)): 5,
    _replace(TYPE, _one_of(TYPES)): 2,
    _replace(ENTRY, _one_of(ATTRIBUTES)): 3,
    _replace(_ITEM, lambda random, old, _: old * random.choice([0, 2])): 2,
    _replace(_GROUP, lambda random, old, _: random.choice(["", old[0] + old[-1], old * 2])): 2,
    _replace(_STRING, lambda random, old, _: scramble(random, old)): 1,
    _everywhere(TYPE, TYPES): 4,
    _everywhere(_ELEMENT, ELEMENTS): 2,
    _everywhere(_NUMBER, NUMBERS): 3,
    _other_op: 3,
    _lines: 3,
    _characters: 2,
    (lambda random, text, _: text[: random.randint(0, len(text))]): 0.3,
}


def mutate(random, text, other):
    """`other` is a second program, to borrow from."""
    for edit in random.choices(
        list(_EDITS), list(_EDITS.values()), k=random.choice([1, 1, 1, 2, 3])
    ):
        text = edit(random, text, other)
    return text
