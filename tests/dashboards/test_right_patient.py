"""The worklist and the patient's page, without a browser, on patients who are easily mistaken."""

import re

import pytest

from oncomart.operations.demo import AS_OF
from oncomart.presentation.numbers import percent
from oncomart.release.audit import read_accesses
from oncomart.release.catalogue import roll_back
from oncomart.release.gate.holding import GateFinding, HeldRelease, hold
from oncomart.release.patient_reads import read_worklist, trace_scores
from oncomart.release.reader import open_release
from tests.dashboards.visits import STUDY

pytestmark = pytest.mark.slow
ID = "Patient or record id"


@pytest.fixture
def workspace(clinic, copy_workspace):
    return copy_workspace(clinic)


@pytest.fixture
def listed(clinic, copy_workspace):
    release = open_release(copy_workspace(clinic, "listed"))
    header, rows = read_worklist(release, STUDY, action="worklist")
    return {row[header.index("patient_id")]: dict(zip(header, row, strict=True)) for row in rows}


def test_an_id_that_fits_two_men_opens_neither_until_one_is_chosen(visit, workspace, listed):
    page = visit(workspace).open("Patient")
    for typed in ("1042", " 01042", "1042.0"):
        assert "Risk" not in page.type(ID, typed).text
        own, other = page.app.radio[0].options
        assert "Patient 1042" in own
        assert re.search("Record 1042.*of patient 2077", other)
    for patient, target in (("1042", ("1042", None, None)), ("2077", ("2077", "1042", None))):
        page.app.radio[0].set_value(target).run()
        assert f"Patient {patient} Record {listed[patient]['record_id']} " in page.text
        assert f"Risk {percent(listed[patient]['probability'])}" in page.text
        assert read_accesses(workspace, patient)[-1]["action"] == "look up"
    assert "Risk" not in page.type(ID, "1042").text  # the last answer is not assumed


def test_the_page_opens_the_record_that_the_worklist_lists(visit, workspace, listed):
    page = visit(workspace).open("Patient")
    for patient, record in {
        "ONE-DAY": "A1",
        "UNDATED": "B1",
        "BOOKED": "C1",
        "LATER": "D2",
    }.items():
        assert listed[patient]["record_id"] == record
        assert f"Patient {patient} Record {record} " in page.type(ID, patient.lower()).text
        assert f"Risk {percent(listed[patient]['probability'])}" in page.text
    assert (
        "The worklist lists another record of this patient: Record D2" in page.type(ID, "D1").text
    )
    assert "dated in the future" in page.type(ID, "C2").text


def test_an_id_is_found_traced_and_audited_however_it_is_spelt(visit, workspace):
    text = visit(workspace).open("Patient").type(ID, "451").text
    assert "Patient 00451" in text
    assert "PSA >100 ng/ml" in text
    assert trace_scores(open_release(workspace), STUDY, "e1")[0]["patient_id"] == "00451"
    assert [e["action"] for e in read_accesses(workspace, '="0451"')] == ["look up", "trace"]


def test_an_unpublished_edit_changes_nothing(visit, workspace, clinic, copy_workspace):
    def seen(root):
        page = visit(root).open("Patient").type(ID, "LATER")
        return page.text, page.open("Worklist").text

    study = workspace.studies / f"{STUDY}.yml"
    study.write_text(study.read_text("utf-8").replace("psa_above_4", "true"), "utf-8")
    (workspace.published / "pcptrc_2.yml").write_text("half: [written", "utf-8")
    assert seen(workspace) == seen(copy_workspace(clinic, "untouched"))


def test_the_worklist_says_first_why_patients_may_be_missing(visit, workspace):
    assert "missing." not in visit(workspace).open("Worklist").text.partition("Waiting")[0]
    shrank = GateFinding(check="size", study=STUDY, summary="Its cohort shrank.", detail="By 7.")
    hold(workspace, HeldRelease(as_of=AS_OF, findings=[shrank]))
    roll_back(workspace)
    top = visit(workspace).open("Worklist").text.partition("Waiting")[0]
    assert "Its cohort shrank." in top
    assert "An earlier release is shown" in top


def test_the_worklist_holds_everyone_and_can_be_searched_and_filtered(visit, workspace, listed):
    def patients(page):
        return re.findall(r"<td[^>]*><button>(.*?)</button>", page.markup)

    page = visit(workspace).open("Worklist")
    assert f"1 to 100 of {len(listed)}" in page.text
    assert patients(page)[0] == "UNSCORED"
    assert "Not scored. PSA is outside" in page.text
    assert "Not known: Prostate volume" in page.text
    assert listed["WAITING-1"]["rank"] > 200
    assert not read_accesses(workspace, "WAITING-1")
    assert len(patients(page.type("Search", "waiting-1"))) == 100
    assert "of 111" in page.text
    assert patients(page.type("Search", "w219")) == ["WAITING-219"]
    assert "No waiting patient fits" in page.type("Search", "%' or ''='").text
    page.type("Search", "")
    above = [p for p, row in listed.items() if row["site"] == "Annexe" and row["flagged"]]
    assert patients(page.open("Worklist", site="Annexe", reason="above")) == above[:100]
    assert f"of {len(above)}." in page.text
    assert [e["action"] for e in read_accesses(workspace, "WAITING-219")][-1] == "view worklist"
