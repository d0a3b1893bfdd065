"""An output folder has one owner, and is either complete or plainly not."""

import contextvars
import subprocess
import sys

import pytest

from couriergym import InputError
from couriergym.data import files


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_second_owner_is_refused_before_anything_is_written(tmp_path):
    def another_command():
        with files.output_folder(tmp_path / "out"):
            pass

    with files.output_folder(tmp_path / "out") as folder:
        with pytest.raises(InputError, match="in use by another"):
            contextvars.Context().run(another_command)
        assert files.UNFINISHED in names(folder)
        with files.output_folder(tmp_path / "out") as same:
            (same / "result").touch()
        assert files.UNFINISHED in names(folder)
    assert names(files.require_finished(folder)) == ["result"]
    with pytest.raises(InputError, match="already holds something"):
        another_command()


def test_a_failure_before_any_result_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), files.output_folder(tmp_path / "runs" / "out"):
        raise KeyboardInterrupt
    assert names(tmp_path) == []


@pytest.mark.parametrize("has_written", [False, True])
def test_a_killed_command_leaves_its_mark(tmp_path, has_written):
    program = f"""
import os, sys
from couriergym.data import files
with files.output_folder(sys.argv[1]) as folder:
    if {has_written}:
        (folder / "half").touch()
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 9
    with pytest.raises(InputError, match="not complete"):
        files.require_finished(tmp_path)
    if has_written:
        with pytest.raises(InputError, match="holds unfinished work"):
            files.require_unused(tmp_path)
    else:
        with files.output_folder(tmp_path):
            pass
        assert names(tmp_path) == []


def test_of_two_writers_of_one_file_the_first_to_finish_keeps_it(tmp_path):
    with pytest.raises(InputError, match="already exists"), files.new_file(tmp_path / "a") as slow:
        slow.write("slow")
        with files.new_file(tmp_path / "a") as quick:
            quick.write("quick")
    assert (names(tmp_path), (tmp_path / "a").read_text()) == (["a"], "quick")
