import pytest
from typer.testing import CliRunner

from oncomart import synth
from oncomart.cli import app
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.intake.inspecting.inspection import inspect

pytestmark = pytest.mark.usefixtures("no_batch_checks")


def inspected(path, **options):
    (found,) = inspect(None, path, **options)
    return found


@pytest.mark.parametrize("source", load_contracts())
def test_each_source_is_named(tmp_path_factory, source):
    path = tmp_path_factory.mktemp("files") / "export.csv"
    synth.write(source, rows=30, seed=1, out=path)
    found = inspected(path)
    assert (found.source, found.batch.rows_loaded) == (source, 30)


@pytest.mark.parametrize(
    ("source", "format", "name", "year"),
    [
        ("discharges", "nis", "NIS_2011_Core.ASC", 2011),
        ("discharges", "nis", "NIS_2015_Core.ASC", 2015),
        ("discharges", "long", "a.csv", None),
        ("survey_adults", "nhis", "a.dat", None),
        ("registry_cases", "seer", "a.txt", None),
        ("registry_cases", "naaccr", "a.xml", None),
    ],
)
def test_each_publishers_file_is_known(desk, source, format, name, year):
    synth.write(source, rows=30, seed=1, out=desk.folder / name, format=format, year=year)
    found = inspected(desk.folder / name)
    assert (found.source, found.draft, found.batch.rows_loaded) == (source, None, 30)


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ("record_id,cancer", "prostate_biopsies"),
        ("mrn,PSA,doctor,ward,phone,comment", "prostate_biopsies"),
        ("sample,fit_result,Site,Age,Gender,Smoke,Diabetes_Med,Height,Weight,BMI", "colonoscopies"),
        ("record_id,patient_id,age,sex,nodule_mm,pack_years,cancer", None),
        ("id,year,age,sex,race,weight,bmi,diabetes,creatinine,egfr", None),
        ("pid,year,age,meno,size,grade,nodes,pgr,er,death", None),
    ],
)
def test_common_columns_do_not_make_a_file_a_sources(desk, header, source):
    assert inspected(desk.save(header + "\n" + "1," * header.count(",") + "1\n")).source == source


def test_a_draft_suggests_reworded_headers_and_asks_for_the_outcome(desk):
    export = desk.save(
        "biopsy_id,PSA,Date of biopsy,Vol (cc),Histology\n1,4,2020-01-31,30,benign\n"
    )
    draft = inspected(export).draft
    assert '# exam_date: "Date of biopsy"' in draft
    assert '# prostate_volume_ml: "Vol (cc)"' in draft
    assert "# cancer: ..." in draft


def test_a_file_without_ids_is_refused_and_its_draft_offers_to_number_it(desk):
    found = inspected(export := desk.save("age,psa\n60,4\n"))
    assert "requires record_id" in found.refusal
    edited = found.draft.replace("# record_id", "record_id")
    assert desk.load(export, mapping=edited).rows_loaded == 1


def test_a_refusal_fails_the_command_after_the_other_files_are_shown(desk):
    desk.save("", "files/a.csv")
    desk.save("record_id,psa,exam_date\n1,4,03/04/2012\n", "files/b.csv")
    desk.save("record_id,psa\n1,4\n", "files/c.csv")
    done = CliRunner().invoke(app, ["inspect", str(desk.folder / "files")])
    assert isinstance(done.exception, InputError)
    assert "a.csv: the file is empty" in str(done.exception)
    assert "b.csv, line 2, column exam_date" in str(done.exception)
    assert "1 loaded" in done.stdout


def test_the_draft_for_a_new_table_loads_it(desk):
    header = "Scan ID,MRN,Patient name,Scan date,Nodule size (mm),Lobe,Order,Smoker,ICD code\n"
    rows = "".join(
        f"S{n},0{n % 7},Zebedee,{n + 1}/3/2021,{n}.5,{'upper' if n % 2 else 'lower'},{n % 3},"
        f"{'yes' if n % 3 else 'no'},1629\n"
        for n in range(20)
    )
    export = desk.save("Lung clinic\n\n" + header + rows, "Lung nodules.csv")
    saved = desk.workspace.dbt_project / "models" / "lung_nodules.yml"
    done = CliRunner().invoke(app, ["inspect", str(export), "--save", str(saved)])
    assert (done.exit_code, "fits no source" in done.stdout) == (0, True)
    assert "Zebedee" not in done.stdout
    row = desk.records(desk.load(export, "lung_nodules"))[1]
    assert row | {"scan_date": str(row["scan_date"])} == {
        **{"record_id": "S1", "patient_id": "01", "scan_date": "2021-03-02", "lobe": "upper"},
        **{"nodule_size_mm": 1.5, "order_2": 1, "smoker": True, "icd_code": "1629"},
    }
    model = saved.with_name("stg_lung_nodules.sql").read_text(encoding="utf-8")
    assert all(name in model for name in ("current_records('lung_nodules')", *row))
