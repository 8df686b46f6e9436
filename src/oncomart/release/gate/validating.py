"""Running a suite in Great Expectations. Nothing is stored, and no patient's value comes back."""

import logging
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from oncomart.errors import InputError
from oncomart.hidden_imports import hiding

if TYPE_CHECKING:
    import pandas as pd

# A third of its start-up goes on these, which only a few expectations use.
_DEFERRED = ("scipy.stats", "altair")


@dataclass(frozen=True)
class Unmet:
    type: str
    column: str | None
    could_run: bool
    rows: int | None  # how many broke it, if it judges rows one by one
    critical: bool


class _DeferredModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@cache
def great_expectations() -> ModuleType:
    stand_ins = {name: _DeferredModule(name) for name in _DEFERRED if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        with hiding("pyspark", "sqlalchemy"):  # only frames are judged
            module = import_module("great_expectations")
    finally:
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL + 1)  # it logs values
    return module


@cache
def _context() -> Any:
    gx = great_expectations()
    base = gx.data_context.types.base
    return gx.get_context(
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        ),
        mode="ephemeral",
    )


def warm_up() -> None:
    """Pay for the start-up now, with a suite of one check on no rows."""
    import pandas as pd

    any_size = {"type": "expect_table_row_count_to_be_between", "kwargs": {"min_value": 0}}
    unmet_expectations({"expectations": [any_size]}, pd.DataFrame())


def unmet_expectations(suite: dict[str, Any], frame: "pd.DataFrame") -> list[Unmet]:
    """`suite` is in Great Expectations' JSON form. One that is not valid is an InputError."""
    gx = great_expectations()
    # A new source each time, as one remembers its last frame's figures.
    asset = _context().data_sources.add_or_update_pandas("release").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    parsed = gx.ExpectationSuite(
        name="gate",
        expectations=[_expectation(each) for each in suite["expectations"]],
        suite_parameters=suite.get("suite_parameters"),
    )
    results = batch.validate(parsed, result_format="BASIC").results
    return [
        Unmet(
            type=config.type,
            column=config.kwargs.get("column"),
            could_run=bool(result.result),
            rows=result.result.get("unexpected_count"),
            critical=config.severity == "critical" or not result.result,
        )
        for result in results
        if not result.success
        for config in [result.expectation_config]
    ]


def _expectation(content: Any) -> Any:
    """One by one, because a suite drops those that it cannot read."""
    configuration = great_expectations().expectations.expectation_configuration
    try:
        # An id belongs to the store that saved it.
        return configuration.ExpectationConfiguration(**content | {"id": None}).to_domain_obj()
    except Exception as error:
        raise InputError(" ".join(str(error).split())[:300]) from None
