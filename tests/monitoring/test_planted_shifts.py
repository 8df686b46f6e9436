"""From files to alerts, with the shipped prostate study."""

import numpy as np
import polars as pl
import pytest

from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import refresh
from oncomart.operations.status import read_status
from tests.operations.hospital import load, query, records

OUTCOMES = ("cancer", "isup_grade", "cores")


@pytest.mark.slow
def test_planted_faults_are_flagged_and_an_unshifted_stream_is_not(
    biopsy_workspace, copy_workspace
):
    workspace = copy_workspace(biopsy_workspace)

    def alerts_after(*files):
        for rows in files:
            load(workspace, "prostate_biopsies", rows)
        assert refresh(workspace, as_of=AS_OF).problems == []
        return set(query(workspace, "select kind, name from monitoring.alerts"))

    psa = pl.col("psa_ng_ml").cast(float)
    waiting = records("prostate_biopsies", 1500, 1500)
    assert alerts_after(waiting.drop(OUTCOMES), records("prostate_biopsies", 3000, 500)) == set()

    # Only men with a high PSA are examined: the outcomes' batch is no fair sample, and no fault.
    examined = waiting.filter(psa > 7)
    assert alerts_after(examined.select("record_id", *OUTCOMES)) == set()
    [(share, auc)] = query(
        workspace, "select verified_share, auc from monitoring.performance where period = 'all'"
    )
    assert share == pytest.approx(len(examined) / len(waiting), abs=0.05) and auc > 0.7

    # A new assay reads 50% high, in a labelled batch; and half the expected cancers are not found.
    shifted = records("prostate_biopsies", 3500, 500).with_columns(psa * 1.5)
    found = pl.Series(np.random.default_rng(1).random(len(examined)) < 0.5)
    fewer = examined.select(
        "record_id", cancer=(pl.col("cancer") == "true") & found, isup_grade=None
    )
    alerts = alerts_after(shifted, fewer)
    assert {name for kind, name in alerts if kind == "input_drift"} == {"psa_ng_ml"}
    assert ("calibration", "observed_over_expected") in alerts
    attention = " ".join(read_status(workspace).attention)
    assert "psa_ng_ml runs higher" in attention and "overstates risk" in attention
