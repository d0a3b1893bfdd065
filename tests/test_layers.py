"""Imports point down the layers and form no cycle, wherever and however they are written."""

import ast
import re
from pathlib import Path

import networkx as nx
import pytest

import couriergym

LAYERS = ["world", "data", "forecast", "envs", "agents", "baselines", "experiments", "cli"]
REFERENCE = re.compile(r"(\w+(?:\.\w+)+)(?::[\w.]+)?")  # `a.module`, or `a.module:name`


def named_in(source, package):
    """The dotted names that a file imports, at any depth, or holds as a whole string."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[:1] if node.level else []
            home = ".".join([*above, *filter(None, [node.module])])
            yield from (f"{home}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and (found := REFERENCE.fullmatch(str(node.value))):
            yield f"couriergym.{found[1].removeprefix('couriergym.')}.*"


def import_graph(root):
    graph, files = nx.DiGraph(), {}
    for path in root.rglob("*.py"):
        parts = ("couriergym", *path.relative_to(root).with_suffix("").parts)
        files[".".join(parts).removesuffix(".__init__")] = path, ".".join(parts[:-1])
    for module, (path, package) in files.items():
        for name in named_in(path.read_text("utf-8"), package):
            imported = name if name in files else name.rpartition(".")[0]
            if imported in files and imported != module:
                graph.add_edge(module, imported)
    return graph


def height(module):
    """A loose module, such as `errors`, is below every layer; the package's front is with `cli`."""
    name = module.removeprefix("couriergym").strip(".").partition(".")[0]
    name = "cli" if name in ("", "__main__") else name
    return LAYERS.index(name) if name in LAYERS else -1


def upward(graph):
    return sorted(edge for edge in graph.edges if height(edge[1]) > height(edge[0]))


def cycles(graph):
    tangles = (group for group in nx.strongly_connected_components(graph) if len(group) > 1)
    return [[module for module, _ in nx.find_cycle(graph.subgraph(group))] for group in tangles]


@pytest.fixture(scope="module")
def graph():
    graph = import_graph(Path(couriergym.__file__).parent)
    assert graph.has_edge("couriergym.envs.simulator", "couriergym.world.compiled")
    assert graph.has_edge("couriergym.envs.catalogue", "couriergym.envs.courier.tasks")
    return graph


def test_every_folder_is_a_layer():
    folders = Path(couriergym.__file__).parent.glob("*/__init__.py")
    assert {path.parent.name for path in folders} == set(LAYERS)


def test_imports_point_down_the_layers(graph):
    assert upward(graph) == []


def test_imports_form_no_cycle(graph):
    assert cycles(graph) == []


@pytest.mark.parametrize(
    "source",
    [
        "import couriergym.envs.high",
        "from couriergym.envs.high import Thing",
        "from couriergym.envs import high",
        "from ..envs import high",
        "from ..envs.high import Thing",
        "if TYPE_CHECKING:\n    from couriergym.envs.high import Thing",
        "def later():\n    from couriergym.envs.high import Thing",
        "NAMES = {'thing': 'couriergym.envs.high:Thing'}",
        "importlib.import_module('couriergym.envs.high')",
        "HOMES = {'thing': 'envs.high'}",
    ],
)
def test_each_kind_of_fault_is_seen(tmp_path, source):
    for name, text in {"world/low": "", "envs/high": "import couriergym.world.low"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.py").write_text(text)
    clean = import_graph(tmp_path)
    assert clean.edges and not upward(clean) and not cycles(clean)
    (tmp_path / "world/low.py").write_text(source)
    faulty = import_graph(tmp_path)
    assert upward(faulty) == [("couriergym.world.low", "couriergym.envs.high")]
    assert [sorted(cycle) for cycle in cycles(faulty)] == [sorted(clean)]
