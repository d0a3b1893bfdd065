"""Without the optional libraries, every module loads, or says which extra to install."""

import subprocess
import sys

WITHOUT_EXTRAS = """
import importlib, pkgutil, sys

class Absent:
    def find_spec(name, *_):
        if name in ("ray", "sklearn", "stable_baselines3", "statsmodels", "xgboost"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Absent)
import couriergym
from couriergym.cli.main import main

for module in pkgutil.walk_packages(couriergym.__path__, "couriergym."):
    try:
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)
for command in sys.argv[1:]:
    assert main(command.split()) == 2
"""
COMMANDS = {
    "eta fit log.csv --out a": "forecast",
    "offers fit synthetic --out a": "forecast",
    "tips fit --out a": "forecast",
    "compare deadline --env Offers-v0": "forecast",
    "sweep study.toml --ray auto --out a": "ray",
}


def test_each_import_and_command_names_its_extra(tmp_path):
    (tmp_path / "study.toml").write_text('[[experiment]]\nname = "a"\npolicies = ["rule"]')
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *COMMANDS]
    ended = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert ended.returncode == 0, ended.stderr
    errors = [line for line in ended.stderr.splitlines() if "error" in line or "No module" in line]
    wanted = [f'".[{extra}]"' for extra in ["sb3", *COMMANDS.values()]]
    assert [error.rpartition("pip install ")[2] for error in errors] == wanted
    assert not (tmp_path / "a").exists()
