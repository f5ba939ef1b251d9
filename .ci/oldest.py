"""Prints pip constraints that hold each dependency of `pyproject.toml` at its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if bound := re.match(r"([\w.-]+) *>= *([\w.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
