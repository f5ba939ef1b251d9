import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of compiled code."""
    os.environ["LUSC_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
