"""The slow imports of a refresh, for a fork server to do once."""

import importlib

from oncomart.hidden_imports import hiding

with hiding("pyspark"):
    for name in ("great_expectations", "pandera.polars", "oncomart.studies.analysis", "skl2onnx"):
        importlib.import_module(name)
