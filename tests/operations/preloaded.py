"""The slow imports of a refresh, for a fork server to do once."""

import importlib

from oncomart.contracts.no_spark import without_spark

with without_spark():
    for name in ("great_expectations", "pandera.polars", "oncomart.studies.analysis", "skl2onnx"):
        importlib.import_module(name)
