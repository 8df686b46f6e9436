"""Great Expectations judges a batch's measures. It never sees a patient's row."""

import importlib
import threading
from collections.abc import Sequence
from types import ModuleType

from oncomart.contracts.no_spark import without_spark
from oncomart.intake.batch_log import Check
from oncomart.intake.quality.measures import Measure


def warm_up() -> None:
    """Start Great Expectations' slow import, so that it overlaps the reading of a large file."""
    threading.Thread(target=great_expectations).start()


def great_expectations() -> ModuleType:
    with without_spark():
        return importlib.import_module("great_expectations")


def run_checks(measures: Sequence[Measure]) -> tuple[Check, ...]:
    try:
        verdicts = _validate(measures)
    except Exception:  # a check that cannot run says nothing about the batch
        verdicts = {}
    checks = []
    for index, measure in enumerate(measures):
        passed = verdicts.get(str(index))
        messages = {True: "as expected", False: measure.alarm, None: "the check could not be run"}
        checks.append(
            Check(
                check_name=measure.name,
                column_name=measure.column,
                passed=passed,
                observed=measure.observed,
                expected_min=measure.low,
                expected_max=measure.high,
                message=messages[passed],
            )
        )
    return tuple(checks)


def _validate(measures: Sequence[Measure]) -> dict[str, bool]:
    """The profile is one row with a column for each measure; the suite has its bounds."""
    import pandas as pd

    gx = great_expectations()
    base = gx.data_context.types.base
    context = gx.get_context(
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=base.ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        ),
        mode="ephemeral",
    )
    profile = pd.DataFrame({str(i): [float(m.observed)] for i, m in enumerate(measures)})
    asset = context.data_sources.add_pandas("intake").add_dataframe_asset("profile")
    batch = asset.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": profile})
    suite = gx.ExpectationSuite(
        name="batch",
        expectations=[
            gx.expectations.ExpectColumnMaxToBeBetween(
                column=str(index), min_value=measure.low, max_value=measure.high
            )
            for index, measure in enumerate(measures)
        ],
    )
    # An expectation that raised reports failure too, but observes nothing.
    return {
        result.expectation_config.kwargs["column"]: bool(result.success)
        for result in batch.validate(suite).results
        if result.expectation_config and "observed_value" in result.result
    }
