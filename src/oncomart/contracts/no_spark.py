"""Importing pandera and Great Expectations without their Spark support."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_spark() -> Iterator[None]:
    """Both import PySpark whenever it is installed, which takes a second and prints warnings."""
    hidden = sys.modules.setdefault("pyspark", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            sys.modules.pop("pyspark", None)
