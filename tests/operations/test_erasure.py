import io
import shutil
import subprocess
import sys

import polars as pl
import pyarrow.parquet as pq
import pytest

from oncomart.errors import InputError
from oncomart.operations import erasure
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import refresh
from oncomart.operations.status import read_status
from oncomart.release.audit import record_access
from oncomart.release.catalogue import kept_releases
from oncomart.release.exports.exporting import export_release
from oncomart.release.reader import current_release_id, open_release
from oncomart.studies.registry import model_versions
from oncomart.workspace import Export, Workspace
from tests.operations.hospital import STUDIES, content, load, query, records

pytestmark = pytest.mark.slow

PATIENT = "ZQX-4471"
MARK = b"ZQX"  # in the id of the patient and of each of their records


def files_with_the_patient(workspace):
    found = []
    for path in filter(lambda path: path.is_file(), workspace.root.rglob("*")):
        held = path.read_bytes()
        if held.startswith(b"PAR1"):
            held += repr(pq.read_table(io.BytesIO(held)).to_pydict()).encode()
        if MARK in held:
            found.append(workspace.relative(path))
    return sorted(found)


@pytest.fixture(scope="module")
def with_patient(hospital, built_once):
    """The patient is in training data, on the worklist, in quarantine, and in a second source."""

    def build(folder):
        workspace = Workspace.open(shutil.copytree(hospital.root, folder))
        rows = records("prostate_biopsies", 600, 4).with_columns(
            record_id=pl.Series(["ZQX-benign", "ZQX-pending", "ZQX-bad", "ZQX-no-patient"]),
            patient_id=pl.Series([PATIENT, PATIENT, PATIENT, None]),
            exam_date=pl.lit(str(AS_OF)),
            psa_ng_ml=pl.Series(["5", "9", "-1", "7"]),
            cancer=pl.Series(["false", None, None, None]),
            isup_grade=None,
        )
        rows = pl.concat([records("prostate_biopsies", 700, 600), rows], how="vertical_relaxed")
        rows.write_csv(workspace.inbox / "prostate_biopsies" / "own.csv")
        stay = records("discharges", 3000, 1).with_columns(record_id=pl.lit("ZQX-stay"))
        load(workspace, "discharges", stay.with_columns(patient_id=pl.lit(PATIENT)))
        knn = "models: {near: {family: knn}}\n"
        (workspace.studies / "neighbours.yml").write_text(STUDIES["biopsy"] + knn)
        assert refresh(workspace, as_of=AS_OF).problems == []
        # Only now does the last record turn out to be the patient's.
        linked = pl.DataFrame({"record_id": ["ZQX-no-patient"], "patient_id": [PATIENT]})
        load(workspace, "prostate_biopsies", linked)
        record_access(workspace, "a clinician", "lookup", "biopsy", patient=PATIENT)
        dbt = [
            sys.executable,
            "-m",
            "dbt.cli.main",
            "run",
            "--quiet",
            "-s",
            "stg_prostate_biopsies",
        ]
        subprocess.run(dbt, cwd=workspace.dbt_project, check=True)

    return built_once("with-patient", build)


def test_no_byte_of_the_patient_is_left_and_everyone_else_is(
    oncomart, with_patient, copy_workspace
):
    workspace = copy_workspace(with_patient)
    for leftover in ("data/spill-1/x.tmp", "data/.a.unfinished", "dbt_project/logs/dbt.log.1"):
        (workspace.root / leftover).parent.mkdir(exist_ok=True)
        (workspace.root / leftover).write_text(PATIENT)
    places = {"/".join(name.split("/")[:2]) for name in files_with_the_patient(workspace)}
    assert places >= {
        *(f"data/{name}" for name in ("raw", "quarantine", "marts", "scores", "releases")),
        "models_ml/versions",
    }
    others = "from scores.first where record_id not like 'ZQX%' and study = 'biopsy' order by all"
    history, reader = query(workspace, others), open_release(workspace)

    with (workspace.root / "oncomart.yml").open("a", encoding="utf-8") as settings:
        settings.write("exports: [{to: bi, tables: [scores.current]}]\n")
    for target in (workspace.root / "bi", workspace.root.parent / "once.duckdb"):
        export_release(reader, Export(to=str(target), tables=("scores.current",)))
    assert "bi/scores.current.parquet" in files_with_the_patient(workspace)

    done = oncomart("erase", PATIENT, "-w", workspace.root)
    assert "once.duckdb (scores.current)" in done.stdout and "bi (scores" not in done.stdout

    own = "inbox/prostate_biopsies/own.csv"
    assert files_with_the_patient(workspace) == [own]
    assert str(workspace.root / own) in done.stdout and "neighbours/near (v1)" in done.stdout
    assert PATIENT not in done.stdout + done.stderr
    assert [entry.id for entry in kept_releases(workspace)] == [current_release_id(workspace)]
    assert current_release_id(workspace) != reader.id
    assert query(workspace, others) == history and history
    assert content(workspace)["marts.biopsies"][0] == 1200
    assert model_versions.live(workspace, "biopsy").status == "promoted"
    assert model_versions.live(workspace, "neighbours").version == "v2"

    again = pl.read_csv(workspace.root / own, infer_schema=False).reverse()
    load(workspace, "prostate_biopsies", again)
    assert files_with_the_patient(workspace) == [own]


@pytest.mark.parametrize(
    "step",
    [
        "intake.erasing.raw_erasure.commit",
        "intake.erasing.raw_erasure.remove_replaced_parts",
        "release.catalogue.write_model",
        "operations.erasure.drop_models_holding",
        "operations.erasure.remove_unlisted_parts",
    ],
)
def test_an_erasure_that_is_cut_short_is_finished_by_the_next_refresh(
    with_patient, copy_workspace, monkeypatch, step
):
    def die(*_, **__):
        raise KeyboardInterrupt

    workspace = copy_workspace(with_patient)
    (workspace.inbox / "prostate_biopsies" / "own.csv").unlink()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"oncomart.{step}", die)
        erasure.erase_patient(workspace, PATIENT)
    assert any("erasure was cut short" in item for item in read_status(workspace).attention)
    assert refresh(workspace, stages=["inbox"]).problems == []
    assert files_with_the_patient(workspace) == []


def test_an_unknown_id_is_an_error_and_costs_no_release(hospital, copy_workspace):
    workspace = copy_workspace(hospital)
    with pytest.raises(InputError, match="nothing was erased"):
        erasure.erase_patient(workspace, PATIENT)
    assert content(workspace) == content(hospital)
    assert files_with_the_patient(workspace) == []
