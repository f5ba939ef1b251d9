"""What tests of every package share."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def tool(name):
    """The path of an outside program. Without it a test skips, but never in CI."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
