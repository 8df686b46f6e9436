"""Prostate biopsies, with effects near those of Wang 2011 and Kuo 2013, and MRI from 2021."""

import numpy as np
import polars as pl

from oncomart.synth.block import LAST_DAY, SITES, YEAR, RowBlock, Tables, dates, unless

ECHOES = pl.Series(["isoechoic", "hypoechoic", "hyperechoic"])
ELLIPSOID = 0.523


def draw(block: RowBlock) -> Tables:
    # Every 16th exam is a repeat on the man of the row before.
    repeat = block.index % 16 == 15
    man = np.arange(block.size) - repeat
    day = LAST_DAY - block.integers(0, round(8 * YEAR))
    day[repeat] = LAST_DAY - block.integers(0, round(5 * YEAR))[repeat]
    day[man[repeat]] = day[repeat] - block.integers(300, 1000)[repeat]
    age = block.normal(67, 8).clip(40, 89)[man] + (day - day[man]) / YEAR
    race = block.label({"white": 55, "asian_pacific": 25, "black": 12, "hispanic": 8}).gather(man)
    african = (race == "black").to_numpy()
    family = block.chance(0.14)[man]
    prior_negative = repeat | block.chance(0.07)

    volume = np.exp(block.normal(3.7 + 0.008 * (age - 67), 0.42)).clip(12, 200)
    high_psa = block.chance(0.1) * block.random.exponential(1.3, block.size)
    psa = np.exp(block.normal(2.0 + 0.3 * np.log(volume / 40), 0.55) + high_psa).clip(0.3, 2000)
    suspicion = block.normal(0.45 * np.log(psa / 8), 1)  # makes the three findings go together
    dre = block.event(-1.4 + suspicion)
    echo = block.event(-1.0 + suspicion) * (1 + block.chance(0.15))
    pirads = 1 + np.searchsorted([-1.6, -0.5, 0.3, 1.4], block.normal(0.7 * suspicion, 1))
    risk = (
        -1.6
        + 0.045 * (age - 67)
        + 0.65 * np.log2(psa / 8)
        - 0.9 * np.log2(volume / 40)
        + 1.1 * dre
        + np.array([0, 0.9, 0.5])[echo]
        + 0.55 * (pirads - 3)
        + 0.5 * african
        + 0.4 * family
        - 0.6 * prior_negative
    )
    cancer = block.event(risk)
    cancer[man[repeat]] = False
    grade = cancer * (1 + np.searchsorted([-0.5, 0.7, 1.5, 2.3], block.normal(0.45 * risk, 1.1)))

    # Men awaiting a biopsy, a few of them with a PSA outside every published equation's range.
    beyond_range = block.index % 640 == 21
    awaited = (block.index % 32 == 5) | beyond_range
    day[awaited] = LAST_DAY - block.integers(0, 40)[awaited]
    psa[beyond_range] = 300
    pending = day > LAST_DAY - 41
    width = np.cbrt(volume / ELLIPSOID) * block.normal(1.15, 0.05)
    height = np.cbrt(volume / ELLIPSOID) * block.normal(0.85, 0.05)
    length = volume / ELLIPSOID / width / height
    measured = block.chance(0.1)
    unmeasured = block.chance(0.03)

    biopsies = {
        "record_id": block.ids("B"),
        "age_years": unless(block.index % 1280 == 21, age.astype(int)),
        "patient_id": block.ids("M", block.index[man]),
        "site": block.label(SITES).gather(man),
        "exam_date": dates(day),
        "psa_ng_ml": unless(block.chance(0.01) & ~beyond_range, psa.round(1)),
        "pirads": unless((day < LAST_DAY - 6 * YEAR) | block.chance(0.05), pirads),
        "dre_abnormal": block.sometimes(dre, missing=0.03),
        "trus_echogenicity": block.sometimes(ECHOES.gather(echo), missing=0.03),
        "prostate_volume_ml": unless(measured | unmeasured, volume.round(1)),
        "prostate_length_cm": unless(~measured, length.round(1)),
        "prostate_width_cm": unless(~measured, width.round(1)),
        "prostate_height_cm": unless(~measured, height.round(1)),
        "cores": unless(pending, block.label({10: 2, 12: 7, 16: 1})),
        "race": race,
        "african_ancestry": african,
        "family_history": block.sometimes(family, missing=0.05),
        "prior_negative_biopsy": prior_negative,
        "cancer": unless(pending, cancer),
        "isup_grade": unless(pending, grade),
    }
    return {"prostate_biopsies": pl.DataFrame(biopsies)}
