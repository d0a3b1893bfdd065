import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import couriergym
from couriergym.world import kernel_cache
from couriergym.world.compiled import kernel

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
    for name in "compiled.py", "compilers.py", "kernel_cache.py":
        shutil.copy(Path(couriergym.__file__).parent / "world" / name, world)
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


def test_kernels_stay_compiled_where_numba_is_switched_off(tmp_path):
    answer = ask(tmp_path, 1, NUMBA_DISABLE_JIT=1)
    assert answer.stdout.split() == ["1", "0"]
    assert "NUMBA_DISABLE_JIT is ignored" in answer.stderr


def double_anew(value):
    """The answer of a kernel that has not run yet, and whether its code came from disk."""

    @kernel
    def double(value):
        return 2 * value

    return double(value), bool(double.stats.cache_hits)


def zeroed_code(data):
    start = data.find(b"\x7fELF") + 64
    return data[:start] + bytes(64) + data[start + 64 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda data: b""),
        ("nbi", lambda data: data[:-9]),
        ("nbc", lambda data: b""),
        ("nbc", lambda data: bytes(len(data))),
        ("nbc", zeroed_code),
    ],
)
def test_a_damaged_cache_file_is_replaced(suffix, damage, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    double_anew(4)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [double_anew(4), double_anew(4)] == [(8, False), (8, True)]


def test_code_that_was_filed_under_other_argument_types_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    double_anew(4), double_anew(0.25)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert [double_anew(0.25), double_anew(0.25)] == [(0.5, False), (0.5, True)]


@pytest.mark.parametrize(
    ("statement", "is_followed"),
    [
        ("from couriergym.rules.limits import LIMIT", True),
        ("from couriergym.rules import (  # (both)\n    other,\n    limits as bounds,\n)", True),
        ("from couriergym.rules import LIMIT", True),
        ("import couriergym.rules.limits as bounds", True),
        ("from .rules import limits", True),
        ("from . import rules", True),
        ("from couriergym.rules import other", False),
    ],
)
def test_the_fingerprint_follows_every_form_of_import(
    statement, is_followed, tmp_path, monkeypatch
):
    fingerprints = set()
    for limit in "1", "2":
        package = tmp_path / limit / "couriergym"
        (package / "rules").mkdir(parents=True)
        sources = {
            "__init__": "",
            "user": statement,
            "rules/__init__": "from couriergym.rules.limits import LIMIT",
            "rules/limits": f"LIMIT = {limit}",
            "rules/other": "",
        }
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        monkeypatch.setattr(kernel_cache, "_ROOT", str(package.parent))
        fingerprints.add(kernel_cache.fingerprint(str(package / "user.py")))
    assert len(fingerprints) == 1 + is_followed
