import os
from pathlib import Path

import pytest

# Compiled code checks no bounds unless asked, and must be asked before numba loads.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data (../shared/data) is not beside this checkout")
    return folder


def pytest_collection_modifyitems(items):
    """Two workers each take a half. The second reads files while the first compiles for both."""
    readers = [item for item in items if item.path.parent.name in ("data", "forecast")]
    others = [item for item in items if item.path.parent.name not in ("data", "forecast")]
    half = len(items) // 2
    items[:] = others[:half] + readers + others[half:]
