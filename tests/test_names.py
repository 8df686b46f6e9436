"""A search for a module's or a class's name finds one thing."""

import ast
from collections import Counter
from pathlib import Path

FILES = sorted((Path(__file__).parents[1] / "src").rglob("*.py"))


def repeated(names):
    counts = Counter(names)
    assert len(counts) > 100
    return [name for name, count in counts.items() if count > 1]


def test_no_module_or_package_name_is_used_twice():
    assert repeated(p.parent.name if p.stem == "__init__" else p.stem for p in FILES) == []


def test_no_class_name_is_used_twice():
    nodes = (node for path in FILES for node in ast.parse(path.read_bytes()).body)
    assert repeated(node.name for node in nodes if isinstance(node, ast.ClassDef)) == []
