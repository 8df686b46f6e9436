"""Serial CA-125 and PSA results: a steady personal level, which rises before most cancers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oncomart.synth.block import LAST_DAY, YEAR, Array, RowBlock, Tables, dates, reported, unless

ROUNDS = 6
STAGES = pl.Series(["I", "II", "III", "IV"])
# A person's tests: the screening rounds, a work-up test and a test after diagnosis.
INDICATIONS = pl.Series(["screening"] * ROUNDS + ["work_up", "monitoring"])


@dataclass(frozen=True)
class Marker:
    """Levels and their spreads are natural logs."""

    id_letter: str
    cancer_share: float
    enriched_share: float
    level: float
    between_sd: float
    within_sd: float
    yearly_drift: float
    level_effect: float  # of a high personal level on the log risk
    rise: float  # at the last test before diagnosis, on average
    six_monthly_share: float
    lowest_reported: float
    work_up_from: float
    alarming: float


MARKERS = {
    "ca125": Marker("W", 0.0037, 0.034, 2.3, 0.55, 0.2, 0, 0.2, 1.9, 0, 2, 35, 900),
    "psa": Marker("S", 0.08, 0.11, 0.2, 0.75, 0.17, 0.03, 0.9, 0.7, 0.5, 0.1, 4, 300),
}


def draw(block: RowBlock) -> Tables:
    name = block.cohort.marker
    marker = MARKERS[name]
    # Too few tests for any model, yet plainly in need of a work-up.
    alarming = block.index % 1500 == 17
    recent = block.chance(0.2)
    entry = LAST_DAY - np.where(recent, block.integers(0, 2200), block.integers(2200, 4200))
    entry[alarming] = LAST_DAY - block.integers(0, 20)[alarming]
    age = block.integers(55, 74)
    family = block.chance(0.06)
    personal = block.normal(0, 1)
    gap = np.where(block.chance(marker.six_monthly_share), 195, YEAR)
    rounds = np.arange(ROUNDS)[:, None]
    jitter = block.random.integers(-6, 7, (ROUNDS, block.size)) * (rounds > 0)
    planned = (entry + rounds * gap + jitter * np.where(gap < YEAR, 1, 4)).astype(int)

    log_risk = 0.03 * (age - 64) + 0.6 * family + marker.level_effect * personal
    share = marker.enriched_share if block.cohort.enriched else marker.cancer_share
    cancer = block.chance(share * np.exp(log_risk) / np.exp(log_risk).mean())
    people = np.arange(block.size)
    last_round = block.position([1, 3, 3, 3, 3, 3])
    shows = block.chance(0.72)
    rise = cancer * shows * block.random.gamma(3, marker.rise / 3, block.size)
    delay = np.where(shows, block.integers(45, 150), block.integers(45, 360))
    last_test = planned[last_round, people]
    diagnosis = last_test + delay
    followed_to = np.where(block.chance(0.06), entry + block.integers(0, 2000), LAST_DAY)
    followed_to = followed_to.clip(max=LAST_DAY)
    diagnosed = cancer & (diagnosis <= followed_to)

    def values_on(days: Array) -> Array:
        years_early = (last_test - days).clip(min=0) / YEAR
        noise = block.random.standard_normal(days.shape) * marker.within_sd
        benign_spike = (block.random.random(days.shape) < 0.012) * marker.rise / 2
        level = marker.level + marker.between_sd * personal
        drift = marker.yearly_drift * (days - entry) / YEAR
        growth = rise * np.exp(-2 * years_early)
        return np.exp(level + drift + noise + benign_spike + growth).clip(max=50_000).round(1)

    screened = block.random.random(planned.shape) > 0.06 * (rounds > 0)
    screened[last_round, people] |= cancer
    screened &= ~cancer | (rounds <= last_round)
    values = values_on(planned)
    values[0, alarming] = marker.alarming
    high = screened & (values >= marker.work_up_from)
    later = np.stack([planned[high.argmax(axis=0), people] + 30, diagnosis + 90])
    days = np.vstack([planned, later])
    values = np.vstack([values, values_on(later)])
    taken = np.vstack([screened, high.any(axis=0) & block.chance(0.5) & ~alarming, diagnosed])
    taken &= days <= followed_to
    taken[:, block.chance(0.01) & ~cancer & ~alarming] = False

    patient_id = block.ids(marker.id_letter)
    stage = np.searchsorted([-0.3, 0.1, 1.5], block.normal(0.5 * rise - 0.2, 0.9))
    removed = block.chance(0.03) & ~cancer & ~alarming
    subjects = {
        "patient_id": patient_id,
        "marker": name,
        "baseline_age_years": age,
        "family_history": unless(block.chance(0.02) & ~alarming, family),
        "oophorectomy": unless(np.full(block.size, name != "ca125"), removed),
        "diagnosis_day": unless(~diagnosed, dates(diagnosis)),
        "last_followup_day": dates(followed_to),
        "stage": unless(~diagnosed, STAGES.gather(stage)),
    }
    person, test = np.nonzero(taken.T)
    results = {
        "patient_id": patient_id.gather(person),
        "marker": name,
        "day": dates(days[test, person]),
        "value": reported(values[test, person], floor=marker.lowest_reported),
        "indication": INDICATIONS.gather(test),
    }
    return {"marker_subjects": pl.DataFrame(subjects), "marker_results": pl.DataFrame(results)}
