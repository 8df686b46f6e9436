import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oncomart.studies.registry.old_results import complete_old_results
from oncomart.studies.results.result_tables import TABLES, Results
from oncomart.tables import OPEN, Disclosure, TableSchema
from tests.studies.results.reference_page import PAGE, renewed


def test_a_column_without_a_disclosure_class_is_refused():
    with pytest.raises(TypeError, match="deaths has no disclosure class"):
        TableSchema("A new table", deaths="BIGINT")
    with pytest.raises(KeyError, match="deaths"):
        Results().add("attrition", deaths=3)
    fields = [field for table in TABLES.values() for field in table.fields.values()]
    assert all(isinstance(field.disclosure, Disclosure) and field.meaning for field in fields)


def test_an_open_whole_number_never_counts_patients():
    found = {
        name
        for table in TABLES.values()
        for name in table.named(OPEN)
        if table.fields[name].type == "BIGINT"
    }
    assert found == {"step", "parameters", "position", "node", "parent", "sites"}


def test_the_docs_are_those_of_the_definitions():
    assert PAGE.read_text(encoding="utf-8") == renewed()


def test_a_note_carries_its_numbers_as_fields(tmp_path):
    results = Results()
    results.note("lost", "Some {odd} rows are lost.", "{n:,} in {file}.", n=1234, file="a{0}.csv")
    results.write(tmp_path, study="s", version="v1")
    (row,) = pq.read_table(tmp_path / "notes.parquet").to_pylist()
    assert row["message"] == "Some {odd} rows are lost. 1,234 in a{0}.csv."
    assert (row["summary"], row["n"], row["file"]) == (
        "Some {odd} rows are lost.",
        1234,
        "a{0}.csv",
    )


@pytest.mark.parametrize(
    ("table", "old", "added"),
    [
        (
            "notes",
            {"kind": "no_design", "message": "1,203 rows have no weight."},
            {"summary": "Some rows have no weight.", "n": 1203, "file": None},
        ),
        (
            "notes",
            {"kind": "assumption", "message": "smith.csv does not record race: it is assumed."},
            {"summary": "A file does not record race: it is assumed.", "file": "smith.csv"},
        ),
        (
            "checks",
            {"message": "It takes 900 records. The cohort has 1,100 and 7."},
            {"summary": "It takes 900 records.", "n": 1100, "events": 7},
        ),
        (
            "challenges",
            {"verdict": "Better on 1,200 new records: AUC 0.8."},
            {"summary": "Better on new records: AUC 0.8."},
        ),
        (
            "studies",
            {"threshold_policy": "sensitivity of at least 95%"},
            {"threshold_measure": "sensitivity", "threshold_target": 0.95},
        ),
    ],
)
def test_results_of_format_1_gain_their_fields_and_lose_nothing(lab, table, old, added):
    path = lab.workspace.versions / "s" / "v1" / f"{table}.parquet"
    path.parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist([old]), path)
    for _ in range(2):
        complete_old_results(lab.workspace)
    (row,) = pq.read_table(path).to_pylist()
    assert (old | added).items() <= row.items()
    assert row.keys() <= TABLES[table].fields.keys()
