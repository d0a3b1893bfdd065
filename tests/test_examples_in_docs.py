import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_pages_show_their_examples_as_they_are():
    pages = "".join(
        (ROOT / "docs" / name).read_text() for name in ("libraries.md", "customising.md")
    )
    shown = re.findall(r"\(\.\./examples/(\w+\.py)\):\n\n```python\n(.*?)```", pages, re.DOTALL)
    assert {name for name, _ in shown} == set(re.findall(r"examples/(\w+\.py)", pages)) != set()
    for name, code in shown:
        assert code == (ROOT / "examples" / name).read_text(), name
