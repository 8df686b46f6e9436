"""The examples in the source's docstrings are true."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import oncomart

SOURCE = Path(oncomart.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried and not failed
