"""The docs' links lead somewhere, and each page's examples run in order, as a reader runs them."""

import pkgutil
import re
import shlex
import shutil
import string
from pathlib import Path

import pytest
import reader_files

from couriergym.cli.main import main, make_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:\(\.\./(examples/\w+\.py)\):\n\n)?^```(\w*)\n(.*?)^```", re.S | re.M)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)

# Patterns and their replacements, which only cut budgets.
QUICKER = {
    r"(couriergym train .*?)( --seconds \d+| --steps \d+)? --out": r"\1 --steps 500 --out",
    r"seconds=\d+": "steps=500",
    r"--env DayFleet-v0": "--env DayFleet-v0 --set num_orders=30 --set num_couriers=10",
    r"couriergym demo": "couriergym demo --seconds 0.1",
    r"(couriergym (compare|export) .*)": r"\1 --episodes 2",
    r"(couriergym watch .*)": r"\1 --frames 2",
    r"--days \d+": "--days 2 --set num_orders=150",
    r"(couriergym handover fit .*)": r"\1 --lstm-steps 5",
    r"(handover\.fit\(.*?)out=": r"\1lstm_steps=5, out=",
    r"staff town --on-time 0.9": "staff town --on-time 0.7 --set num_orders=60",
    r"tips fit": "tips fit --orders 200 --couriers 10 900 --lunches 10 --check-lunches 2",
    r"study_tips\(": "study_tips(orders=200, couriers=(10, 900), lunches=10, check_lunches=2, ",
    r"seeds = \[.*\]\nsteps = .*": "seeds = [0]\nsteps = 500\nepisodes = 2",
}
# These need a cluster, a screen or minutes, or have tests of their own.
ONLY_PARSED = re.compile(r"--ray |^couriergym watch(?!.*--out)|sweep studies/|couriergym couriers")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    reader_files.write_all(folder)
    return folder


def quicker(code):
    for pattern, replacement in QUICKER.items():
        code = re.sub(pattern, replacement, code)
    return code


def run_shell(code):
    variables = {}
    for line in code.replace("\\\n", "").splitlines():
        line = string.Template(line.partition(" #")[0]).safe_substitute(variables)
        match shlex.split(line):
            case ["couriergym", *arguments]:
                make_parser().parse_args(arguments)
                if not ONLY_PARSED.search(line):
                    assert main(shlex.split(quicker(line))[1:]) == 0, line
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()
            case [assignment] if "=" in assignment:
                variables.update([assignment.split("=", 1)])


@every_page
def test_examples_run(page, files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for source, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if source:  # which tests/libraries runs
            assert code == (ROOT / source).read_text(encoding="utf-8")
        elif language == "python":
            exec(compile(quicker(code), page.name, "exec"), {})
        elif language == "toml":
            Path("study.toml").write_text(quicker(code))
        elif language == "sh":
            run_shell(code)
        else:
            assert language in ("csv", "json", "text"), f"say which language this is:\n{code}"


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", name).replace(" ", "-") for name in headings]


@every_page
def test_the_names_and_files_in_the_text_exist(page):
    text = page.read_text(encoding="utf-8")
    for name in re.findall(r"`(couriergym(?:\.\w+)+)", text):
        pkgutil.resolve_name(name)
    paths = re.findall(r"[` ]((?:\w+/)+\w+\.py)\b", text)
    assert [p for p in paths if not (ROOT / p).exists() | (ROOT / "couriergym" / p).exists()] == []
