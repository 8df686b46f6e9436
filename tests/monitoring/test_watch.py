"""Monitoring follows records and models, however the files are cut."""

import polars as pl
import pytest

from tests.monitoring.nightly import Department, years

PSA = pl.col("psa_ng_ml")


@pytest.fixture(params=[False, True], ids=["increments", "full exports"])
def department(request, tmp_path):
    return Department(tmp_path, full_exports=request.param)


@pytest.fixture
def increments(tmp_path):
    return Department(tmp_path, full_exports=False)


def judged(department):
    return department.read("performance", "model, matured, verified", "period = 'all'")


def counted(department):
    return department.read("drift", "batch_id, batches, n", "name = 'psa_ng_ml'")


def test_new_shifted_records_raise_an_alert_that_names_their_file(department):
    batch = department.send(department.men(400, psa_times=1.5))
    assert ("input_drift", "psa_ng_ml", batch.batch_id) in department.night()
    small = department.send(department.men(20))
    assert ("input_drift", "psa_ng_ml", batch.batch_id) in department.night()
    assert counted(department) == [(batch.batch_id, 1, 400), (small.batch_id, 1, 20)]
    [(message,)] = department.read("alerts", "message", "name = 'psa_ng_ml'")
    assert "runs higher" in message and batch.file in message

    department.send(department.mart.tail(420).head(400).with_columns((PSA / 1.5).round(1)))
    assert department.night() == set()  # corrected records count once, as they now stand


def test_changed_inputs_count_as_new_ones_do(department):
    batch = department.send(department.mart.head(400).with_columns(PSA * 1.5))
    assert ("input_drift", "psa_ng_ml", batch.batch_id) in department.night()
    department.mark(batch, "withdrawn")
    assert department.night() == set() and counted(department) == []


@pytest.mark.parametrize("same_refresh", [False, True])
def test_outcomes_an_erasure_and_a_promotion_are_no_drift(department, same_refresh):
    unmeasured = department.men(900).with_columns(
        prostate_volume_ml=pl.when(pl.int_range(900) % 50 > 0).then("prostate_volume_ml")
    )
    batch = department.send(unmeasured)
    assert same_refresh or department.night() == set()
    examined = unmeasured.filter(PSA > 8).with_columns(
        pl.col("prostate_volume_ml").fill_null(40), cancer="truth"
    )
    department.send(examined)
    assert department.night() == set() and counted(department) == [(batch.batch_id, 1, 900)]
    department.erase("p1600")
    assert department.night() == set() and counted(department) == [(batch.batch_id, 1, 899)]
    department.promote("age_alone")
    assert department.night() == set()
    department.promote("full")
    assert department.night() == set() and counted(department) == [(batch.batch_id, 1, 899)]


def test_each_model_is_judged_by_its_own_scores(increments):
    increments.usual_night(600, days=20, risk_times=0.5)
    assert ("calibration", "observed_over_expected", None) in increments.usual_night(0)
    increments.promote("age_alone")
    increments.usual_night(300, days=20)
    assert increments.usual_night(0) == set()
    assert judged(increments) == [("age_alone", 300, 300), ("full", 600, 600)]


def test_a_withdrawn_batchs_scores_do_not_count_and_its_records_are_scored_afresh(increments):
    men = increments.men(100)
    wrong = increments.send(men.with_columns(psa_ng_ml=60.0))
    increments.night()
    increments.mark(wrong, "withdrawn")
    increments.send(men.head(60), men.tail(40).with_columns(cancer="truth"))
    increments.night()
    increments.send(men.with_columns(cancer="truth"))
    increments.night()
    assert judged(increments) == [("full", 60, 60)]
    [(expected,)] = increments.read("performance", "expected_events", "period = 'all'")
    assert expected == pytest.approx(60 * 0.36, rel=0.2)
    history = increments.draft.rows(increments.first)
    assert increments.draft.fetch(f"select count(*), min(source_batch_id) from {history}") == [
        (100, wrong.batch_id)
    ]


def test_a_file_read_again_keeps_the_scores_whose_inputs_are_the_same(increments):
    men = increments.men(100)
    batch = increments.send(men)
    increments.night()
    mended = men.tail(30).with_columns(PSA + 1)
    increments.mark(batch, "withdrawn")
    known = [each.with_columns(cancer="truth") for each in (men.head(70), mended)]
    increments.send(*known, sequence=batch.sequence)
    increments.night()
    assert judged(increments) == [("full", 70, 70)]


def test_a_held_batch_accepted_after_a_retrain_is_monitored(increments):
    held = increments.send(increments.men(400, psa_times=1.5), status="held")
    increments.send(increments.men(50).with_columns(cancer="truth"))
    increments.retrain()
    for _ in range(6):
        assert increments.usual_night(10) == set()
    increments.mark(held, "accepted")
    assert ("input_drift", "psa_ng_ml", held.batch_id) in increments.night()


def test_a_row_that_a_model_learned_from_never_judges_it(increments):
    learned = increments.mart.head(500)
    returning = increments.men(10).with_columns(patient_id=learned["patient_id"].head(10))
    increments.send(learned.with_columns(cancer=pl.lit(None, pl.Boolean)), returning)
    increments.night()
    increments.send(learned, returning.with_columns(cancer="truth"))
    assert increments.night() == set() and judged(increments) == [("full", 10, 10)]


def test_small_files_are_pooled_until_a_shift_shows(increments):
    for count in (5, 50, 50):
        increments.usual_night(count)
    for _ in range(4):
        increments.usual_night(50, psa_times=2)
    pools = [row[1:] for row in counted(increments)]
    assert pools == [(1, 5), (2, 55), (3, 105), (4, 155), (4, 200), (4, 200), (4, 200)]
    [(message,)] = increments.read("alerts", "message", "name = 'psa_ng_ml'")
    assert "the small files before it, taken together" in message


@pytest.mark.slow
def test_three_years_raise_the_same_alerts_as_increments_and_as_full_exports(tmp_path):
    """A delivery a month here. The benchmark `monitoring` has one each night."""
    found = []
    for full_exports in (False, True):
        department = Department(
            tmp_path / str(full_exports), full_exports=full_exports, maturity_days=30
        )
        alerts = list(years(department, 36, a_night=150, days=30))
        alerts += [department.usual_night(150, 30, psa_times=1.5) for _ in range(3)]
        figures = department.read("performance", "* exclude (reason)")
        found.append((alerts, figures, department.read("drift", "*")))
    assert found[0] == found[1]
    alerts = found[0][0]
    assert not any(alerts[:36]) and "psa_ng_ml" in {name for _, name, _ in alerts[-1]}
