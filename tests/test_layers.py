import ast
from pathlib import Path

import couriergym

LAYERS = ["world", "data", "envs", "agents", "baselines", "forecast", "experiments", "cli"]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = f"{prefix}{alias.name}".partition(".")
                if package == "couriergym" and (layer := rest.partition(".")[0]) in LAYERS:
                    yield layer


def test_imports_point_one_way():
    root = Path(couriergym.__file__).parent
    imports = {
        (path.relative_to(root).as_posix(), layer, imported)
        for layer in LAYERS
        for path in (root / layer).rglob("*.py")
        for imported in imported_layers(path)
    }
    assert ("envs/simulator.py", "envs", "world") in imports
    assert [entry for entry in imports if LAYERS.index(entry[2]) > LAYERS.index(entry[1])] == []
