"""Skipping what an old environment cannot show."""

import pytest

from graphgps_ext.common.compat import has
from graphgps_ext.common.conventions import FOR_TRAINING


def needs(package, least):
    return pytest.mark.skipif(not has(package, least), reason=f"needs {package} {least}")


needs_train = pytest.mark.skipif(
    not all(has(*pair) for pair in FOR_TRAINING.items()), reason=f"`train` needs {FOR_TRAINING}"
)
