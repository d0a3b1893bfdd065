import os
import shutil
import subprocess
import sys
from pathlib import Path

import couriergym

KERNEL = """
from couriergym.world.callee import answer
from couriergym.world.compiled import kernel

@kernel
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""
CALLEE = """
from couriergym.world.compiled import inlined

@inlined
def answer():
    return {}
"""


def ask(folder, value, **variables):
    """A fresh process's answer from a kernel whose callee returns `value`, and its cache hits."""
    world = folder / "couriergym" / "world"
    world.mkdir(parents=True, exist_ok=True)
    (world.parent / "__init__.py").touch()
    shutil.copy(Path(couriergym.__file__).parent / "world" / "compiled.py", world)
    (world / "callee.py").write_text(CALLEE.format(value))
    if not (folder / "ask.py").exists():
        (folder / "ask.py").write_text(KERNEL)
    command = [sys.executable, "-B", "ask.py"]
    variables = os.environ | {name: str(path) for name, path in variables.items()}
    return subprocess.run(command, cwd=folder, env=variables, text=True, capture_output=True)


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    answers = [ask(tmp_path, value, NUMBA_CACHE_DIR=tmp_path / "cache") for value in (1, 1, 2)]
    assert [answer.stdout.split() for answer in answers] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    file = tmp_path / "__pycache__"  # not even root can make a folder inside a file
    file.touch()
    answer = ask(tmp_path, 1, NUMBA_CACHE_DIR=file, HOME=file, XDG_CACHE_HOME=file)
    assert answer.stdout.split() == ["1", "0"]
    assert "NUMBA_CACHE_DIR" in answer.stderr
