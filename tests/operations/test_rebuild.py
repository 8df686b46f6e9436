"""Any sequence of batches, corrections and withdrawals gives what a rebuild gives.

ONCOMART_SEQUENCES sets how many seeded sequences are tried.
"""

import os
import random
import shutil

import polars as pl
import pytest

from oncomart.intake.batch_log import read_log
from oncomart.intake.quality.repair import accept, withdraw
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import refresh
from oncomart.release.reader import open_release
from tests.operations.hospital import content, load, query, records

SOURCES = {
    "discharges": ("discharge_risk_factors", ["record_id", "year"], 3000),
    "prostate_biopsies": ("biopsies", ["record_id"], 600),
}


def random_file(draw, source):
    """New and known records with fresh ages, some twice, and perhaps with only some columns."""
    _, key, loaded = SOURCES[source]
    rows = records(source, draw.randrange(loaded - 100, loaded + 100), draw.randrange(1, 150))
    rows = pl.concat([rows, rows.head(draw.randrange(3))])
    rows = rows.with_columns(
        age_years=pl.Series(str(draw.randrange(40, 90)) for _ in range(len(rows)))
    )
    required = [*key, "code_system"] if source == "discharges" else key
    other = "dx1" if source == "discharges" else "cancer"
    return rows.select(draw.choice([rows.columns, [*required, "age_years"], [*required, other]]))


def ages_by_hand(files, log, source):
    ages, key = {}, SOURCES[source][1]
    for batch in sorted(log, key=lambda batch: batch.sequence):
        if batch.source == source and batch.status == "accepted":
            for row in files[batch.batch_id].iter_rows(named=True):
                record = ":".join(row[name] for name in key)
                if set(row) != {"record_id", "cancer"}:  # outcomes alone make no record
                    ages[record] = row.get("age_years", ages.get(record))
    return {record: age and float(age) for record, age in ages.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ONCOMART_SEQUENCES", "1"))))
def test_incremental_refreshes_equal_a_rebuild(hospital, copy_workspace, seed):
    workspace, draw = copy_workspace(hospital), random.Random(seed)
    files = {b.batch_id: records(b.source, 0, b.rows_read) for b in read_log(workspace)}
    # A withdrawal rebuilds its mart, so two nights of appending follow it.
    for night in range(3):
        for source in ("discharges", *draw.choices(list(SOURCES), k=2)):
            rows = random_file(draw, source)
            files[load(workspace, source, rows).batch_id] = rows
        for _ in range(draw.randrange(1, 4) if night == 0 else 0):
            batch = draw.choice(read_log(workspace)[2:])
            (withdraw if batch.status == "accepted" else accept)(workspace, batch.batch_id)
        if night and draw.random() < 0.3:
            withdraw(workspace, draw.choice(read_log(workspace)[2:]).batch_id)
        assert refresh(workspace, as_of=AS_OF).problems == []
        for source, (mart, key, _) in SOURCES.items():
            ages = query(
                workspace, f"select concat_ws(':', {', '.join(key)}), age_years from marts.{mart}"
            )
            assert sorted(ages) == sorted(ages_by_hand(files, read_log(workspace), source).items())

    rebuilt = copy_workspace(workspace, "rebuilt")
    for derived in ("warehouse", "marts", "scores", "releases"):
        shutil.rmtree(rebuilt.data / derived)
    assert refresh(rebuilt, as_of=AS_OF).problems == []
    assert content(workspace, history=False) == content(rebuilt, history=False)
    if seed == 0:  # the comparison must be of scores that really were appended
        parts = [
            len(open_release(each).tables["scores.current"].parts) for each in (workspace, rebuilt)
        ]
        assert parts[0] > parts[1]
