import os

import pytest

from lusc.codegen.ir.verifier import verify
from lusc.codegen.passes import CodePass


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of compiled code."""
    os.environ["LUSC_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _verified_passes():
    """The code generator's IR is verified before and after each of its passes."""
    run = CodePass.run

    def verified(self, code):
        verify(code)
        run(self, code)
        verify(code)
        return code

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CodePass, "run", verified)
        yield
