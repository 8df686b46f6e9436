"""Screening colonoscopies and their polyps, near Soonklang 2021: 4% advanced, 15% moderate."""

import numpy as np
import polars as pl

from oncomart.synth.block import LAST_DAY, SITES, YEAR, Array, RowBlock, Tables, dates, unless

FINDINGS = pl.Series(["average", "moderate", "advanced"])
EXCLUSIONS = {"symptomatic": 0.015, "prior_colorectal_cancer": 0.003}
# For each finding, the polyps that give it: histology, sizes in mm, high-grade dysplasia, weight.
POLYPS = (
    (("hyperplastic", 1, 9, False, 8), ("other", 1, 9, False, 2)),
    (("tubular", 2, 9, False, 19), ("hyperplastic", 10, 16, False, 1)),
    (
        ("tubular", 10, 25, False, 45),
        ("tubulovillous", 6, 30, False, 22),
        ("villous", 8, 35, False, 6),
        ("tubular", 4, 20, True, 10),
        ("serrated", 10, 22, False, 8),
        ("cancer", 15, 60, False, 9),
    ),
)


def draw(block: RowBlock) -> Tables:
    repeat = block.index % 50 == 49
    repeat[0] = False
    person = np.arange(block.size) - repeat
    day = LAST_DAY - block.integers(0, round(7 * YEAR))
    day[person[repeat]] = day[repeat] - block.integers(400, 1100)[repeat]
    awaited = block.index % 40 == 7
    day[awaited] = LAST_DAY - block.integers(0, 30)[awaited]
    pending = day > LAST_DAY - 31

    age = (block.integers(50, 65)[person] + (day - day[person]) / YEAR).astype(int)
    male = block.chance(0.32)[person]
    bmi = np.exp(block.normal(3.2, 0.15))[person].round(1)
    smoker = block.chance(np.where(male, 0.42, 0.04))[person]
    alcohol = block.chance(np.where(male, 0.72, 0.3))[person]
    family = block.chance(0.09)[person]
    diabetes = block.chance(0.09)
    fit = block.chance(0.045) | (block.index % 800 == 7)
    overweight, obese = (bmi >= 25) & (bmi < 30), bmi >= 30
    advanced = (
        -4.3
        + 0.6 * male
        + 0.045 * (age - 52)
        + 0.2 * overweight
        + 1.0 * obese
        + 0.9 * smoker
        + 0.5 * alcohol
        + 0.2 * family
        + 2.0 * fit
    )
    moderate = -2.2 + 0.5 * male + 0.4 * (bmi >= 25) + 0.4 * alcohol
    utilities = np.stack([np.zeros(block.size), moderate, advanced])
    finding = (utilities + block.random.gumbel(size=utilities.shape)).argmax(axis=0)
    has_polyps = ((finding > 0) | block.chance(0.36)) & ~pending
    polyp_count = has_polyps * (1 + block.random.poisson(1.5, block.size))
    no_fit = block.chance(0.015) & ~fit
    fit_level = np.where(fit, 100 + np.exp(block.normal(5, 1)), block.integers(0, 99) ** 3 / 1e4)

    record_id = block.ids("C")
    colonoscopies = {
        "record_id": record_id,
        "age_years": age,
        "patient_id": block.ids("P", block.index[person]),
        "site": block.label(SITES).gather(person),
        "exam_date": dates(day),
        "sex": pl.Series(["female", "male"]).gather(male.astype(int)),
        "bmi": block.sometimes(bmi, missing=0.02),
        "family_history": block.sometimes(family, missing=0.02),
        "alcohol_ever": block.sometimes(alcohol, missing=0.01),
        "smoker_ever": block.sometimes(smoker, missing=0.01),
        "diabetes": diabetes,
        "fit_positive": unless(no_fit, fit),
        "fit_ng_ml": unless(no_fit, fit_level.astype(int)),
        **{name: block.chance(share) for name, share in EXCLUSIONS.items()},
        "colonoscopy_within_10_years": repeat,
        "incomplete_exam": unless(pending, block.chance(0.01)),
        "polyp_not_retrieved": unless(pending, has_polyps & block.chance(0.01)),
        "polyp_count": unless(pending, polyp_count),
        "finding": unless(pending, FINDINGS.gather(finding)),
    }
    return {
        "colonoscopies": pl.DataFrame(colonoscopies),
        "polyps": _polyps(block.random, record_id, finding, polyp_count),
    }


def _polyps(
    random: np.random.Generator, record_id: pl.Series, finding: Array, counts: Array
) -> pl.DataFrame:
    """An exam's first polyp gives its finding, and no later one is worse."""
    exam = np.repeat(np.arange(len(counts)), counts)
    number = np.arange(len(exam)) - (np.cumsum(counts) - counts)[exam] + 1
    severity = np.where(number == 1, finding[exam], random.integers(0, finding[exam] + 1))
    kinds = [(rank, *kind) for rank, group in enumerate(POLYPS) for kind in group]
    ranks, histology, smallest, largest, dysplasia, weight = map(np.array, zip(*kinds, strict=True))
    kind = np.empty(len(exam), int)
    for rank in range(len(POLYPS)):
        shares = weight * (ranks == rank)
        chosen = severity == rank
        kind[chosen] = random.choice(len(kinds), chosen.sum(), p=shares / shares.sum())
    return pl.DataFrame(
        {
            "record_id": record_id.gather(exam),
            "polyp_number": number,
            "histology": pl.Series(histology).gather(kind),
            "size_mm": random.integers(smallest[kind], largest[kind] + 1),
            "high_grade_dysplasia": dysplasia[kind],
        }
    )
