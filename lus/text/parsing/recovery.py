"""Where to go on after a syntax error, judged from the text alone."""

import re

_NAME = r"%[\w$.-]+"
_RESULTS = rf"{_NAME}(?::\d+)?(?:\s*,\s*{_NAME}(?::\d+)?)*\s*="
_STATEMENT = re.compile(
    rf"""[ \t]*(?:
        {_RESULTS}\s*[a-zA-Z"]
      | "[\w.]+"\s*\(
      | [a-z]\w*\.[a-z][\w.]*(?![\w.]*\s*=)
      | (?:return|yield|call|module|node|func)\b
      | [\#!][\w$.-]+\s*=
    )""",
    re.VERBOSE | re.ASCII,
)
_LANDMARK = re.compile(r'//[^\n]*|"(?:[^"\\\n]|\\.)*+"|[{}\n]')
_RESULT_LIST = re.compile(rf"(?:/\*.*?\*/\s*)?({_RESULTS})", re.ASCII)
_LONE_NAME = re.compile(rf"{_NAME}|\w+(?= *=)", re.ASCII)
_SYMBOL = re.compile(r'[^\n{]*?(?:@"?|sym_name = ")([\w$.-]+)', re.ASCII)
_ALIAS = re.compile(r"[#!][\w$.-]+")
_DEFINITION = re.compile(r"[ \t]*(?:lus\.node|func\.func)\b")


def next_statement(text: str, start: int) -> int:
    """Where the statement after the one at `start` begins, or their region ends."""
    depth = 0
    for mark in _LANDMARK.finditer(text, start):
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            if depth == 0:
                return mark.start()
            depth -= 1
        elif mark[0] == "\n":
            pattern = _DEFINITION if depth else _STATEMENT
            if pattern.match(text, mark.end()):
                return mark.end()
    return len(text)


def result_names(text: str, start: int) -> list[re.Match[str]]:
    """The names that the statement at `start` meant to define."""
    results = _RESULT_LIST.match(text, start)
    if results:
        return list(re.compile(_NAME).finditer(text, *results.span(1)))
    return list(filter(None, [_LONE_NAME.match(text, start)]))


def symbol_name(text: str, start: int) -> str | None:
    """The node or function that the statement at `start` meant to define."""
    found = _SYMBOL.match(text, start)
    return found[1] if found else None


def alias_name(text: str, start: int) -> str | None:
    """The alias that the statement at `start` meant to define."""
    found = _ALIAS.match(text, start)
    return found[0] if found else None


def end_of_code(text: str, start: int, stop: int) -> int:
    """The end of `text[start:stop]` without trailing blanks and comments."""
    code = _LANDMARK.sub(lambda m: " " * len(m[0]) if m[0][0] == "/" else m[0], text[start:stop])
    return start + len(code.rstrip())
