import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oncomart import synth
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.intake.ingest import ingest
from oncomart.workspace import FORMAT_VERSION, Settings, Workspace


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    workspace = Workspace(root, Settings(format_version=FORMAT_VERSION, synthetic=True))
    synth.write_demo(workspace.inbox, seed=1)
    return workspace


def table(demo, source):
    return pl.read_csv(demo.inbox / source / f"synthetic_{source}.csv", infer_schema=False)


@pytest.mark.parametrize("source", load_contracts())
def test_demo_files_meet_their_contracts_with_unique_keys(demo, source):
    contract, rows = load_contracts()[source], table(demo, source)
    assert set(rows.columns) <= set(contract.columns)
    assert rows.select(name for name in contract.key if name in rows.columns).is_unique().all()
    (batch,) = ingest(demo, source, demo.inbox / source)
    assert (batch.status, batch.synthetic) == ("accepted", True)
    assert (batch.rows_loaded, batch.cells_blanked) == (len(rows), 0)


def test_the_demo_has_cancers_to_model_patients_to_act_on_and_a_linked_cohort(demo):
    cancers = table(demo, "marker_subjects").drop_nulls("diagnosis_day")["marker"].value_counts()
    assert len(cancers) == 2
    assert cancers["count"].min() >= 150
    biopsies = table(demo, "prostate_biopsies")
    assert len(biopsies.filter(pl.col("cancer").is_null(), psa_ng_ml="300.0")) > 1
    only_tests = table(demo, "marker_results").filter(pl.col("patient_id").is_unique())
    assert len(only_tests.filter(marker="ca125", value="900.0")) > 1
    linked = table(demo, "discharges").join(biopsies, "patient_id")
    assert linked["patient_id"].n_unique() == 1200
    assert (linked["race"] == linked["race_right"]).all()
    assert (linked["year"] < linked["exam_date"].str.head(4)).all()


def test_every_container_holds_the_same_rows_over_several_blocks(tmp_path):
    for name in ("a.csv", "a.TSV", "a.csv.gz", "b.csv.gz", "a.parquet"):
        synth.write("discharges", rows=4200, seed=3, out=tmp_path / name)
    typed = pl.read_parquet(tmp_path / "a.parquet")
    assert_frame_equal(pl.read_csv(tmp_path / "a.csv", schema=typed.schema), typed)
    assert_frame_equal(pl.read_csv(tmp_path / "a.TSV", schema=typed.schema, separator="\t"), typed)
    packed = (tmp_path / "a.csv.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "a.csv").read_bytes()
    assert packed == (tmp_path / "b.csv.gz").read_bytes()


@pytest.mark.parametrize(
    ("source", "name", "options", "message"),
    [
        ("biopsies", "a.csv", {}, "Choose from: prostate_biopsies"),
        ("polyps", "a.xlsx", {}, "must end in .csv"),
        ("polyps", "a.csv", {"format": "nis"}, "polyps has no format named nis"),
        ("marker_results", "a.csv", {"marker": "cea"}, "Choose from: ca125, psa"),
        ("discharges", "a.asc", {"format": "nis", "year": 2015}, "call this NIS_2015_Core"),
        ("survey_adults", "a.sas", {"format": "nhis"}, "name of a layout"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, source, name, options, message):
    with pytest.raises(InputError, match=message):
        synth.write(source, rows=5, seed=1, out=tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_the_command_names_each_file_that_it_wrote(oncomart, tmp_path):
    out = tmp_path / "new" / "NIS_2012_Core.ASC"
    done = oncomart(
        "synth", "discharges", "--rows", 3, "--format", "nis", "--year", 2012, "--out", out
    )
    assert len(out.read_text().splitlines()) == 3
    assert "SASload_NIS_2012_Core.SAS" in done.stderr
