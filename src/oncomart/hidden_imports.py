"""Keeping libraries from importing others that they support and that we do not ask them to use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class _Absent:
    packages: tuple[str, ...]

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self.packages:
            # In Python's own words, which pandera looks for.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


@contextmanager
def hiding(*packages: str) -> Iterator[None]:
    """Meanwhile, those that are not yet imported seem not to be installed."""
    sys.meta_path.insert(0, finder := _Absent(packages))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
