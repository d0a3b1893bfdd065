import runpy
from pathlib import Path

import pytest

from couriergym.threads import one_thread


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(examples):
    """Runs a file of examples/ as a script, and returns its variables."""
    return lambda name: runpy.run_path(str(examples / f"{name}.py"), run_name="__main__")
