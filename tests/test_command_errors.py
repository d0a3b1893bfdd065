"""The command ends without a traceback on Ctrl-C, a user's own error or a narrow encoding."""

import errno
import io
import os
import subprocess
import sys

import pytest

from couriergym.cli.main import main
from couriergym.experiments.sweeps import local_workers

COMPARE = ["compare", "--set", "size=3", "--episodes", "2", "--out", "out"]
PRESS_AT_IMPORT = """
import signal, sys

class Dropped:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Press:
    def find_spec(name, *_):
        if name == {module!r}:
            sys.meta_path.remove(Press)
            {press}

def wrapped():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed")

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Press)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in "mine", "my_helper":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("module", "press"),
    [
        ("couriergym.cli", "signal.raise_signal(signal.SIGINT)"),
        ("numpy", "wrapped()"),
        ("numpy", "Dropped()"),
    ],
)
def test_ctrl_c_while_the_command_loads(module, press, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PRESS_AT_IMPORT.format(module=module, press=press))
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [sys.executable, "-m", "couriergym", *COMPARE, "rule"]
    ended = subprocess.run(command, cwd=tmp_path, env=variables, text=True, capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, "couriergym: interrupted\n")


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ("x = 1\ndef act(:", 'mine.py", line 2', "SyntaxError"),
        ("x = 1\ny = z", 'mine.py", line 2', "NameError"),
        ("import absent_library", 'mine.py", line 1', "absent_library"),
        ("def act(observations, masks):\n    return 1 / 0", 'mine.py", line 2', "ZeroDivision"),
        ("def act(observations, masks):\n    open('absent')", 'mine.py", line 2', "absent"),
        (
            "from my_helper import fail\nact = lambda observations, masks: fail()",
            'my_helper.py", line 2',
            "KeyError",
        ),
    ],
)
def test_an_error_in_a_users_module_names_its_line(source, place, cause, folder, capsys):
    (folder / "mine.py").write_text(source)
    (folder / "my_helper.py").write_text("def fail():\n    return {}['key']")
    assert main([*COMPARE, "mine:act"]) == 2
    told = capsys.readouterr().err
    assert place in told and cause in told
    assert all(str(folder) in line for line in told.splitlines() if 'File "' in line)


def test_any_name_can_be_printed_to_a_windows_pipe(folder, monkeypatch):
    (folder / "mine.py").write_text("λ = lambda observations, masks: masks.argmax(1)", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
    assert main([*COMPARE, "mine:λ"]) == 0
    sys.stdout.flush()
    assert rb"mine:\u03bb" in pipe.getvalue()


def test_a_dead_workers_pipe_as_on_windows_fails_only_its_job(monkeypatch):
    def send(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(local_workers, "_WORKER", "raise SystemExit(3)")
    monkeypatch.setattr(local_workers, "_send", send)
    assert "exited with status 3" in str(local_workers._Worker().run("a job"))
