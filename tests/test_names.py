"""Rules for the package's names."""

import ast
from collections import Counter
from pathlib import Path

import graphgps_ext


def test_no_two_classes_share_a_name():
    trees = (ast.parse(p.read_bytes()) for p in Path(graphgps_ext.__file__).parent.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
