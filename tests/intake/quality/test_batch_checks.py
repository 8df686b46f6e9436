import numpy as np
import pandas as pd
import pytest

from oncomart.intake.quality import batch_checks
from oncomart.intake.quality.repair import accept


def biopsies(rows, seed):
    random = np.random.default_rng(seed)
    psa = random.lognormal(np.log(7), 0.7, rows).round(1)
    return pd.DataFrame(
        {
            "record_id": [f"R{seed}-{n}" for n in range(rows)],
            "age": random.integers(50, 80, rows),
            "psa": psa,
            "prostate_volume": random.integers(25, 90, rows),
            "dre": random.random(rows) < 0.2,
            "cores": 12,
            "cancer": random.random(rows) < psa / (psa + 25),
        }
    )


def load(desk, frame):
    return desk.load(frame.to_csv(index=False))


def failed(batch):
    assert (batch.status == "held") == bool(batch.alarms)
    return {(check.check_name, check.column_name) for check in batch.checks if not check.passed}


@pytest.fixture
def running(desk):
    assert not failed(load(desk, biopsies(1000, 0)))
    return desk


@pytest.mark.parametrize(
    ("spoil", "alarm"),
    [
        (lambda d: d.assign(psa=d.psa * 10), ("median", "psa_ng_ml")),
        (lambda d: d.assign(psa=d.psa / 10), ("median", "psa_ng_ml")),
        (lambda d: d.assign(age=d.age * 12), ("quarantined_share", None)),
        (lambda d: d.assign(psa=None), ("filled_share", "psa_ng_ml")),
        (lambda d: d.rename(columns={"psa": "lab_17"}), ("filled_share", "psa_ng_ml")),
        (lambda d: d.assign(cores=0), ("blanked_share", "cores")),
        (lambda d: d.assign(cancer=~d.cancer), ("outcome_direction", "cancer")),
        (
            lambda d: d.assign(cancer=~d.cancer)[["record_id", "cancer"]],
            ("outcome_share", "cancer"),
        ),
    ],
)
def test_a_spoilt_batch_is_held(running, spoil, alarm):
    assert alarm in failed(load(running, spoil(biopsies(300, 1))))


def test_a_first_batch_is_held_to_the_contract(desk):
    frame = biopsies(300, 1)
    batch = load(desk, frame.assign(psa=frame.psa * 10, cancer=~frame.cancer))
    assert failed(batch) == {("typical_median", "psa_ng_ml"), ("outcome_direction", "cancer")}


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d[["record_id", "cancer"]],
        lambda d: d.assign(cancer=None, cores=None),
        lambda d: d[d.cancer],
        lambda d: pd.concat([d[d.cancer], d[~d.cancer][:25]]),
        lambda d: d.drop(columns="dre"),
        lambda d: d.assign(psa=d.psa * 1.8),
        lambda d: d[:8].assign(age=[60, 61, 62, 630, 640, 650, 660, 67]),
    ],
    ids=["pathology", "pending", "cases", "enriched", "no DRE", "drift", "made by hand"],
)
def test_a_legitimate_batch_is_accepted(running, change):
    assert not failed(load(running, change(biopsies(300, 1))))


@pytest.mark.parametrize("batches", [12, pytest.param(60, marks=pytest.mark.slow)])
def test_ordinary_small_batches_raise_no_alarm(running, batches):
    for seed, rows in enumerate(np.random.default_rng(1).integers(1, 60, batches), 1):
        assert not failed(load(running, biopsies(rows, seed)))


def test_a_collapse_in_regular_deliveries_is_held_but_a_correction_is_not(desk):
    for seed in (1, 2, 3):
        load(desk, biopsies(200, seed))
    assert failed(load(desk, biopsies(5, 4))) == {("rows", None)}
    assert not failed(load(desk, biopsies(200, 3)[:5].assign(cores=10)))


def test_an_accepted_change_is_the_new_normal(running):
    accept(running.workspace, load(running, biopsies(50, 1).assign(dre=None)).batch_id)
    assert not failed(load(running, biopsies(50, 2).assign(dre=None)))


def test_markers_are_compared_each_with_itself(desk):
    def results(marker, value):
        rows = "".join(f"P{n},{marker},0,{value + n % 3}\n" for n in range(40))
        return desk.load("patient_id,marker,day,value\n" + rows, "marker_results")

    assert not failed(results("psa", 1)) | failed(results("ca125", 20))
    assert failed(results("psa", 20)) == {("median", "value")}


def test_a_check_that_cannot_run_holds_the_batch(desk, monkeypatch):
    def broken(*arguments):
        raise IndexError("SECRET")

    monkeypatch.setattr(batch_checks, "_scale", broken)
    batch = load(desk, biopsies(30, 1))
    assert batch.status == "held"
    assert batch.alarms == ["the check median could not be run (IndexError)"]


def test_bounds_are_inclusive_and_what_is_not_a_number_fails():
    checks = [batch_checks.bounded("m", None, x, 1, 2, "alarm") for x in (0.9, 1, 2, 2.1, np.nan)]
    assert [check.passed for check in checks] == [False, True, True, False, False]
