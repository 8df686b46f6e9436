import csv
import io
import math

import openpyxl
import pytest

from oncomart.learn.published import compile_equation
from oncomart.presentation.blocks import Figure, SideBySide, Tiles
from oncomart.presentation.clinical import marker_view, patient_view, two_networks
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.typed_records import read_form
from oncomart.presentation.clinical.waiting_list import Sought, export, ranked, ranks
from oncomart.presentation.numbers import day, percent
from oncomart.presentation.rendering import fragment
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.audit import read_accesses
from oncomart.release.reader import open_release

STUDY, DOCTOR = "prostate_biopsy", Reader("doctor@example.org", "clinician")
OVARIAN = "ovarian_ca125"


@pytest.fixture
def opened(copy_workspace):
    """Lookups write to the audit log, so they run on a copy."""
    return lambda snapshot: Snapshot(open_release(copy_workspace(snapshot.release.workspace)))


def text(blocks):
    return fragment(b for b in blocks if not isinstance(b, Figure | SideBySide))


def tiles(blocks):
    return {t.label: t.value for block in blocks if isinstance(block, Tiles) for t in block.tiles}


def typed(snapshot, study, **values):
    patients = Patients(snapshot, DOCTOR, study)
    return list(patient_view.one_patient(patients, patients.typed.record(values)))


def form(snapshot, study):
    return patient_view.form(Patients(snapshot, DOCTOR, study))


def typed_series(snapshot, *tests):
    patients = Patients(snapshot, DOCTOR, OVARIAN)
    about = {"baseline_age_years": "62", "family_history": False}
    return list(marker_view.series(patients, marker_view.typed_series(patients, about, tests)))


def test_a_lead_cannot_be_given_patients(biopsies):
    with pytest.raises(PermissionError):
        Patients(biopsies, Reader("lead@example.org", "lead"), STUDY)


def test_a_lookup_gives_the_stored_score_and_is_logged(snapshot, opened):
    snapshot = opened(snapshot)
    scores = snapshot.query(
        ["scores.current"],
        """from scores.current where probability is not null
        qualify row_number() over (partition by study order by imputed, record_id) <= 2""",
    )
    assert scores
    for score in scores:
        patients = Patients(snapshot, DOCTOR, score["study"])
        record = patients.records(PatientRef.of(score)).first(record_id=score["record_id"])
        answer = patient_view.ask(patients.live_model, record["values"])
        assert answer.probability == pytest.approx(score["probability"], abs=1e-9)
        assert (
            percent(score["probability"])
            in tiles(patient_view.one_patient(patients, record)).values()
        )
        person = score["patient_id"] or score["record_id"]
        assert read_accesses(snapshot.release.workspace, person)[-1]["who"] == DOCTOR.name


def test_an_id_is_only_ever_a_value(biopsies, opened):
    assert not Patients(opened(biopsies), DOCTOR, STUDY).meanings("x' or '1' = '1")


def test_the_place_on_the_nomogram_reads_back_as_the_risk(biopsies):
    blocks = typed(biopsies, STUDY, age_years=70, psa_ng_ml=9, dre_abnormal=True)
    scale = next(b for b in blocks if isinstance(b, Figure) and b.title.startswith("From total"))
    (total,) = next(rows for rows in scale.spec["datasets"].values() if "points" in rows[0]["tip"])
    model = Patients(biopsies, DOCTOR, STUDY).findings.models["continuous"]
    risk = 1 / (1 + math.exp(-model["nomogram_base"] - model["nomogram_scale"] * total["x"]))
    assert float(tiles(blocks)["Risk"].rstrip("%")) == pytest.approx(risk * 100, abs=0.15)
    assert "Prostate volume" in text(blocks).partition("Not known:")[2].partition("</p>")[0]


def test_a_nomograms_axis_runs_on_to_a_patient_past_its_last_tick(biopsies):
    blocks = typed(biopsies, STUDY, age_years=70, psa_ng_ml=9, prostate_volume_ml=2)
    spec = next(b.spec for b in blocks if isinstance(b, Figure) and b.title == "Nomogram")
    line, ticks, marks = (
        max(row["x"] for row in spec["datasets"][layer["data"]["name"]] if "volume" in row["label"])
        for layer in (*spec["layer"][:2], spec["layer"][-1])
    )
    assert ticks < marks == line


def test_a_risk_near_certainty_is_not_rounded_down(biopsies):
    blocks = typed(biopsies, STUDY, age_years=85, psa_ng_ml=900, prostate_volume_ml=2)
    pictures = next(block for block in blocks if isinstance(block, SideBySide))
    assert pictures.figures[0].title == "More than 99 in 100 patients like this"


@pytest.mark.parametrize(
    ("psa", "shown", "rule"),
    [
        ("4,5", "4.5", "Positive"),
        ("4", "4", "Negative"),
        (">4", "&gt;4", "Positive"),
        ("900 pg/mL", "0.9", "Negative"),
        ("<10", "&lt;10", "Not known"),
    ],
)
def test_typed_text_is_read_as_a_cell_and_judged_by_todays_rule(biopsies, psa, shown, rule):
    groups = form(biopsies, STUDY)
    assert "For today's rule only" not in groups
    blocks = typed(biopsies, STUDY, **read_form(groups[""], {"age_years": "70", "psa_ng_ml": psa}))
    assert f"<dd>{shown} ng/ml</dd>" in text(blocks)
    assert tiles(blocks)["Today's rule"] == rule


@pytest.mark.parametrize(
    ("where", "asked", "says"),
    [
        ("psa_density > 0.15 -- not cores", [], "Positive"),
        ("psa_above_limit", [], "Not known"),
        ("cores > 10 and psa_above_4", ["cores"], "Not known"),
        ("previously_diagnosed", ["previously_diagnosed"], "Not known"),  # false by default
    ],
)
def test_a_hospitals_own_rule_is_computed_or_asked_about(biopsies, opened, where, asked, says):
    snapshot = opened(biopsies)
    study = snapshot.release.studies[STUDY]
    rule = study.rule.model_copy(update={"where": where})
    snapshot.release.studies[STUDY] = study.model_copy(update={"rule": rule})
    extra = form(snapshot, STUDY).get("For today's rule only", [])
    assert [item.name for item in extra] == asked
    blocks = typed(snapshot, STUDY, age_years=70, psa_ng_ml=6, prostate_volume_ml=30)
    assert tiles(blocks)["Today's rule"] == says


def test_published_calculators_give_their_worked_example(biopsies):
    no = dict.fromkeys(
        ("african_ancestry", "prior_negative_biopsy", "dre_abnormal", "family_history"), False
    )
    shown = text(typed(biopsies, STUDY, age_years=65, psa_ng_ml=4, **no))
    assert percent(1 - 0.758051) in shown  # PCPTRC
    assert percent(1 - 0.595073) in shown  # PBCG


@pytest.mark.parametrize(
    ("values", "reason"),
    [({"age_years": 12, "psa_ng_ml": 5}, "Age is outside"), ({"age_years": 60}, "PSA is missing")],
)
def test_outside_its_range_the_model_refuses_and_says_why(biopsies, values, reason):
    blocks = typed(biopsies, STUDY, **values)
    assert "Risk" not in tiles(blocks)
    assert f"The model gives no answer.</b> {reason}" in text(blocks)


def test_exports_hold_the_whole_worklist_and_are_logged(biopsies, opened):
    snapshot = opened(biopsies)
    patients = Patients(snapshot, DOCTOR, STUDY)
    ids = [row["record_id"] for row in ranked(patients, ranks(patients, Sought()))]
    as_csv = csv.DictReader(io.StringIO(export(patients, Sought(), ".csv").decode("utf-8-sig")))
    header, *rows = openpyxl.load_workbook(
        io.BytesIO(export(patients, Sought(), ".xlsx"))
    ).active.values
    assert (
        ids == [row["record_id"] for row in as_csv] == [r[header.index("record_id")] for r in rows]
    )
    logged = [(e["action"], e["rows"]) for e in read_accesses(snapshot.release.workspace)[-3:]]
    assert logged == [("view worklist", len(ids)), *[("export worklist", len(ids))] * 2]


@pytest.mark.slow
class TestOnTheDemo:
    def test_a_model_that_leaks_gives_no_number(self, demo):
        patients = Patients(demo, DOCTOR, "registry_prostate")
        assert patients.model("registry_prostate", "logistic") is None
        blocks = typed(demo, "registry_prostate", age_years=70)
        assert not tiles(blocks)
        assert "leaks" in text(blocks)

    def test_the_inpatient_figure_is_never_a_risk(self, demo):
        patients = Patients(demo, DOCTOR, "inpatient_prostate")
        both = list(two_networks.joint(patients, {"age_years": 70, "psa_ng_ml": 12}))
        assert len(tiles(both)) == 3
        assert "if cancer is present" in list(tiles(both))[1]
        alone = typed(demo, "inpatient_prostate", age_years=70)
        assert "Chance of a record" in tiles(alone)
        assert "risk" not in repr(alone).lower()

    def test_a_typed_series_names_the_condition_that_fired(self, demo):
        shown = text(typed_series(demo, ("13", "50"), ("24", "355")))
        assert "Condition 1 fired" in shown
        assert "27.7" in shown
        assert "reconstruction" in shown

    def test_a_typed_series_is_the_stored_one(self, demo, opened):
        patients = Patients(opened(demo), DOCTOR, OVARIAN)
        (waiting,) = ranked(patients, [1])
        records = patients.records(PatientRef(waiting["patient_id"]))
        stored = [r["values"] for r in marker_view.own_series(patients, records)]
        tests = [(str((t["day"] - stored[0]["day"]) / 30.4375), str(t["value"])) for t in stored]
        about = {"baseline_age_years": str(stored[0]["baseline_age_years"])}
        again = marker_view.typed_series(patients, about, tests)
        for name in ("age_years", "interval_months", "velocity_per_month", "earlier_log_mean"):
            assert [r["values"][name] for r in again] == pytest.approx([t[name] for t in stored])

    @pytest.mark.parametrize(("fit", "says"), [(True, "Positive"), (None, "Not known")])
    def test_todays_rule_is_never_guessed(self, demo, fit, says):
        blocks = typed(demo, "colorectal", age_years=60, fit_positive=fit)
        assert tiles(blocks)["Today's rule"] == says

    @pytest.mark.parametrize(
        ("study", "values", "years"),
        [
            ("prostate_five_years", {"value": 6.0}, 5),
            ("registry_prostate_death", {"gleason_score": 9.0}, 10),
        ],
    )
    def test_a_risk_over_time_is_given_with_its_horizon(self, demo, study, values, years):
        assert list(form(demo, study)) == [""]
        blocks = typed(demo, study, age_years=66, **values)
        shown = tiles(blocks)
        assert next(iter(shown)) == f"Risk within {years} years"
        assert shown.get("Today's rule") == ("Positive" if "value" in values else None)
        assert "odds" not in repr(blocks)

    def test_a_calculator_of_three_classes_gives_the_studys_outcome(self, demo):
        name = "soonklang_2021_polytomous"
        values = dict.fromkeys(("family_history", "alcohol_ever", "smoker_ever", "diabetes"), True)
        values |= {"sex": "male", "age_years": 62, "bmi": 27, "fit_positive": True}
        published = compile_equation(demo.release.equations[name])
        advanced = patient_view.ask(published, values).probabilities["advanced"]
        assert f">{percent(advanced)}<" in text(typed(demo, "colorectal", **values))

    def test_no_older_answer_stands_in_for_the_latest_test(self, demo):
        assert tiles(typed_series(demo, ("0", "10"), ("12", "11")))["Threshold"] == "Below"
        blocks = typed_series(demo, ("15", ">400"), ("0", "10"), ("12", "11,0"))
        assert tiles(blocks) == {"Latest result, month 15": ">400", "Today's rule": "Positive"}
        assert "At least 6 months" in text(blocks)
        assert [b.title for b in blocks if isinstance(b, Figure)] == ["Results over time"]

    def test_a_own_series_leads_with_its_latest_test(self, demo, opened):
        patients, agreed = Patients(opened(demo), DOCTOR, OVARIAN), set()
        for waiting in ranked(patients, range(1, 20)).having("probability")[:6]:
            records = patients.records(PatientRef(waiting["patient_id"]))
            assert PatientRef.of(records[0]) == PatientRef.of(waiting)
            tests = marker_view.own_series(patients, records)
            blocks = list(marker_view.series(patients, tests))
            latest = max(tests.distinct("record_date"))
            assert next(iter(tiles(blocks))) == f"Latest result, {day(latest)}"
            agreed.add(latest == waiting["record_date"])
            if latest == waiting["record_date"]:
                assert tiles(blocks)["Risk"] == percent(waiting["probability"])
            else:  # a repeat that came too soon for the model
                assert "Risk" not in tiles(blocks)
                assert "The worklist lists another test" in text(blocks)
        assert agreed == {True, False}
