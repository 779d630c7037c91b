"""The examples, and the Python blocks of the docs, run as they are printed."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_learned_weights_improve_label_propagation():
    uniform, learned = runpy.run_path(ROOT / "examples/label_propagation.py")["main"]()
    assert learned > uniform + 0.2


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_python_blocks(page):
    namespace = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", page.read_text()):
        exec(block, namespace)
    assert any(name in namespace for name in ("ppr", "ALSConv"))
