import random
import stat
import subprocess

import pytest

from oncomart.files import private
from oncomart.intake.records.accepted import AcceptedRows
from oncomart.warehouse import plan
from oncomart.warehouse.build import build, built_tables, prepare, reset
from oncomart.warehouse.process import DbtProcess
from oncomart.warehouse.state import work_folder

DISCHARGES = "marts.discharge_risk_factors"
ICD9 = {"year": 2010, "code_system": "icd9cm"}


def changed(before, after):
    return {name.removeprefix("marts.") for name in after if after[name] != before.get(name)} - {
        "_models"
    }


def test_nothing_new_starts_no_process(warehouse, monkeypatch):
    before = warehouse.tables
    warehouse.load("discharges", [{"record_id": "3", **ICD9}], status="held")
    monkeypatch.delattr(subprocess, "Popen")
    assert warehouse.build(wanted=["biopsies", "unknown"]) == before
    assert built_tables(warehouse.workspace) == before


def test_a_small_batch_appends_a_part_that_names_only_real_replacements(warehouse, monkeypatch):
    monkeypatch.setenv("DBT_EMPTY", "true")
    before = warehouse.tables
    warehouse.load("discharges", [{"record_id": i, **ICD9, "race": "black"} for i in "23"])
    with private(group=True):  # dbt may start before the workspace's own mask is known
        dbt = DbtProcess()
        dbt.start()
    prepare(warehouse.workspace, dbt)
    after = warehouse.tables = build(warehouse.workspace, process=dbt)

    assert changed(before, after) == {"discharge_risk_factors", "discharge_code_quality"}
    first, second = after[DISCHARGES].parts
    assert stat.S_IMODE((warehouse.root / second.path).stat().st_mode) == 0o600
    assert (first,) == before[DISCHARGES].parts
    replaced = after[DISCHARGES].model_copy(
        update={"parts": (first.model_copy(update={"path": second.replaces}),), "columns": ()}
    )
    assert warehouse.query(replaced.select(warehouse.root)) == [("2", 2010)]
    found = warehouse.query(f"select record_id, race, prostate_cancer from {DISCHARGES} order by 1")
    assert found == [("1", None, True), ("2", "black", True), ("3", "black", None)]


def test_an_analysts_seed_replaces_a_shipped_one_and_rebuilds_what_reads_it(warehouse):
    before = warehouse.tables
    warehouse.write("seeds/code_sets.csv", "concept,code_system,code\nobesity,icd9cm,185\n")
    after = warehouse.build()

    assert {"code_sets", "discharge_risk_factors"} <= changed(before, after)
    assert "biopsies" not in changed(before, after)
    assert warehouse.query(f"select distinct prostate_cancer, obesity from {DISCHARGES}") == [
        (False, True)
    ]


def test_reset_leaves_nothing_that_dbt_wrote(warehouse):
    warehouse.write("warehouse.duckdb", "Secret")
    warehouse.write("warehouse.duckdb.wal", "Secret")
    warehouse.write("logs/dbt.log", "Secret")
    reset(warehouse.workspace)
    assert built_tables(warehouse.workspace) == {}
    kept = {"dbt_packages", "dbt_project.yml", "profiles.yml", "models", "seeds"}
    assert {entry.name for entry in warehouse.project.iterdir()} == kept


@pytest.mark.parametrize(
    ("parts", "old", "new", "appends"),
    [
        (1, ("a", 10**7), ("a", 10**5), True),
        (1, ("a", 10), ("a", 10**6), False),
        (plan.MAX_PARTS, ("a", 10**7), ("a", 10), False),
        (plan.FEW_PARTS, ("a", 10), ("a", 10), False),
        (1, ("a", 10**7), ("b", 10), False),
    ],
)
def test_when_appending_is_allowed(parts, old, new, appends):
    batches = (
        [AcceptedRows(source=source, batch_id="", sequence=1, columns=[], parts=[], rows_loaded=n)]
        for source, n in (old, new)
    )
    assert plan.can_append(parts, *batches) is appends


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["part", "state"])
def test_what_is_lost_or_damaged_is_built_again(warehouse, lost):
    if lost == "part":
        (warehouse.root / warehouse.tables[DISCHARGES].parts[0].path).unlink()
    else:
        for state in [
            *warehouse.project.glob("target/*/manifest-*"),
            work_folder(warehouse.workspace) / "state.json",
        ]:
            state.write_text('{"stored": ')
    warehouse.build()
    assert warehouse.query(f"select count(*) from {DISCHARGES}") == [(2,)]


@pytest.mark.slow
def test_a_variable_changes_the_mart_that_reads_it(warehouse, monkeypatch):
    warehouse.load("colonoscopies", [{"record_id": "1", "fit_ng_ml": 60}])
    settings = (warehouse.project / "dbt_project.yml").read_text()
    warehouse.write(
        "dbt_project.yml", settings + "vars: {fit_cutoff_ng_ml: \"{{ env_var('FIT') }}\"}"
    )
    monkeypatch.setenv("FIT", "50")
    assert changed(warehouse.tables, warehouse.build()) == {"colonoscopy_findings"}
    assert warehouse.query("select fit_positive from marts.colonoscopy_findings") == [(True,)]
    monkeypatch.setenv("FIT", "70")
    warehouse.build()
    assert warehouse.query("select fit_positive from marts.colonoscopy_findings") == [(False,)]


@pytest.mark.slow
def test_any_history_of_batches_equals_a_rebuild(warehouse):
    rng = random.Random(3)
    values = {
        "race": ["white", "black", None],
        "dx1": ["185", "4019", None],
        "dx2": ["V10.46", "X"],
    }
    files = {
        "b2": [{"record_id": i, **ICD9, "dx1": "185"} for i in "12"],
    }

    def load(names, status="accepted", ids=range(40)):
        rows = [
            {"record_id": str(rng.choice(ids)), **ICD9, "year": rng.choice([2010, 2011])}
            | {name: rng.choice(values[name]) for name in names}
            for _ in range(30)
        ]
        batch_id = warehouse.load("discharges", rows, status)
        files[batch_id] = rows
        return batch_id

    def check(parts, left_out=()):
        records = {}
        for batch_id, rows in files.items():
            for line, row in enumerate(rows if batch_id not in left_out else [], 2):
                key = (row["record_id"], row["year"])
                records.setdefault(key, {}).update(row, place=(batch_id, line))
        expected = []
        for key, record in records.items():
            codes = [record[name] for name in ("dx1", "dx2") if name in record]
            cancer = bool({"185", "V10.46"} & set(codes)) if codes else None
            expected.append((*key, record.get("race"), cancer, codes.count("X"), *record["place"]))
        assert len(warehouse.build()[DISCHARGES].parts) == parts
        found = warehouse.query(
            "select record_id, year, race, prostate_cancer, malformed_codes, source_batch_id, "
            f"source_line from {DISCHARGES}"
        )
        assert sorted(found, key=str) == sorted(expected, key=str)

    load(["race", "dx1", "dx2"], ids=range(20, 60))
    check(parts=2)
    assert warehouse.tables[DISCHARGES].parts[1].replaces is None
    held = load(["dx1"], status="held")
    wrong = load(["race"])
    load(["dx2"])
    check(parts=3, left_out=[held])
    load(["race", "dx1", "dx2"])
    check(parts=4, left_out=[held])
    warehouse.set_status(held, "accepted")
    check(parts=1)
    warehouse.set_status(wrong, "withdrawn")
    check(parts=1, left_out=[wrong])


@pytest.mark.slow
def test_marker_tests_built_in_slices_equal_those_built_whole(warehouse):
    people = [{"patient_id": f"p{n}", "marker": "ca125"} for n in range(30)]
    warehouse.load(
        "marker_subjects",
        [p | {"last_followup_day": 40 * len(p["patient_id"]) ** 3} for p in people],
    )
    results = [p | {"day": day, "value": day / 9} for p in people for day in (1, 200, 600)]
    warehouse.load("marker_results", results)
    last = warehouse.load("marker_results", [result | {"value": 5} for result in results[::4]])
    every_row = "from marts.marker_windows order by all"
    warehouse.build()
    whole = warehouse.query(every_row)

    warehouse.change(last, rows_loaded=3_000_000)
    assert len(warehouse.build()["marts.marker_tests"].parts) == 3
    assert (len(whole), warehouse.query(every_row)) == (60, whole)
