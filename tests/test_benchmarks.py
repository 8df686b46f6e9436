"""The benchmarks run too long for a test, but must not fall behind the source's names."""

import ast
from importlib import import_module
from importlib.util import find_spec

from tests.pages import ROOT


def test_all_that_they_import_of_ours_exists():
    imports = [
        (node.module, alias.name)
        for file in sorted((ROOT / "benchmarks").glob("*.py"))
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("oncomart", "tests"))
        for alias in node.names
    ]
    absent = [
        f"{module}.{name}"
        for module, name in imports
        if not hasattr(import_module(module), name)
        and not (hasattr(import_module(module), "__path__") and find_spec(f"{module}.{name}"))
    ]
    assert imports and absent == []
