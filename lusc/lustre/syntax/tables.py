"""Makes the parser from the grammar. Its tables take a while, so they are kept between runs."""

import hashlib
import warnings
from functools import cache
from io import BytesIO
from pathlib import Path

import lark

from lusc.lustre.syntax.building import RuleCallbacks
from lusc.support import cache as user_cache

_OPTIONS = {"start": "program", "parser": "lalr", "lexer": "basic", "keep_all_tokens": True}


@cache
def lustre_parser() -> lark.Lark:
    grammar = Path(__file__).with_name("lustre.lark").read_text(encoding="utf-8")
    key = hashlib.sha256(repr((grammar, _OPTIONS, RuleCallbacks, lark.__version__)).encode())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A run says if the cache is unsafe.
        if saved := user_cache.fetch(key.hexdigest()):
            return lark.Lark.load(BytesIO(saved))
        parser = lark.Lark(grammar, transformer=RuleCallbacks(), **_OPTIONS)
        parser.save(file := BytesIO())
        user_cache.store(key.hexdigest(), file.getvalue())
    return parser
