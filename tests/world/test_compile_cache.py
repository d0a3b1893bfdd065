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


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "couriergym"
    (package / "world").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(Path(couriergym.__file__).parent / "world" / "compiled.py", package / "world")
    (tmp_path / "ask.py").write_text(KERNEL)

    def answer_and_cache_hits(value):
        (package / "world" / "callee.py").write_text(CALLEE.format(value))
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "ask.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    assert [answer_and_cache_hits(value) for value in (1, 1, 2)] == [
        ["1", "0"],
        ["1", "1"],
        ["2", "0"],
    ]
