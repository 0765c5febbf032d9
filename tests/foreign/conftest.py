import sys
import warnings
from unittest.mock import MagicMock

import pytest

UNUSED = ["torchvision", "lancedb", "lancedb.permutation", "pyarrow"]
"""stable-worldmodel imports these for image transforms and datasets, which no test here uses."""


@pytest.fixture(scope="session")
def swm():
    """The real stable-worldmodel, which the Makefile installs without its dependencies."""
    # Left in place, the stand-ins would mislead transformers and pandas.
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ale-py not found")
        for name in UNUSED:
            patch.setitem(sys.modules, name, MagicMock())
        import stable_worldmodel
    return stable_worldmodel
