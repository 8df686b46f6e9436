"""Hospital discharges with the prevalences of Alqahtani 2014's Table 5, in a design like the NIS's.

The outcome is drawn from age and race, and each risk factor from its share among men with and
without it.
"""

import csv
from dataclasses import dataclass
from functools import cache
from string import ascii_uppercase

import numpy as np
import polars as pl

from oncomart import assets
from oncomart.synth.block import LAST_INDEX, Array, RowBlock, SyntheticCohort, Tables

SLOTS = 25
FIRST_YEAR, LAST_YEAR = 2011, 2018
SYSTEMS = ("icd9cm", "icd10cm")
STRATA, HOSPITALS_A_STRATUM = 50, 20
FILLERS = 2_000
EMPTY_SLOT = len(SYSTEMS) * FILLERS
OUTCOME = "prostate_cancer"
# First age of each band, thousands of discharges in it, and the share with prostate cancer.
AGE_BANDS = np.array(
    [
        (18, 360, 0),
        (35, 1258, 0.0013),
        (45, 2253, 0.0106),
        (55, 2562, 0.0365),
        (65, 2551, 0.069),
        (75, 2298, 0.098),
        (85, 1079, 0.112),
    ]
)
OLDEST = 96
# Thousands of discharges, and the risk relative to all men of the same age.
RACES = {
    "white": (7324, 1.04),
    "black": (1335, 1.35),
    "hispanic": (827, 0.72),
    "asian_pacific": (200, 0.68),
    "native_american": (64, 0.7),
    "other": (288, 0.85),
    None: (1962, 0.9),
}
# The share of discharges with the concept: without prostate cancer, and with it.
RISK_FACTORS = {
    "family_history_prostate_cancer": (0.00093, 0.0088),
    "family_history_other_cancer": (0.0082, 0.0115),
    "obesity": (0.0847, 0.0512),
    "alcohol_related_disorder": (0.0352, 0.0119),
    "tobacco_use_disorder": (0.1641, 0.0727),
    "fatty_acid_oxidation_disorder": (0.00001, 0.00001),
    "pure_hypercholesterolemia": (0.0732, 0.097),
    "vitamin_d_deficiency": (0.0033, 0.0042),
    "prostate_inflammation": (0.003, 0.0052),
    "vasectomy": (0.00024, 0.0006),
    "essential_hypertension": (0.587, 0.65),
}
MEN_ONLY = {"prostate_inflammation", "vasectomy"}


@dataclass(frozen=True)
class _Codes:
    """`text` holds each system's fillers, a null, then the code sets. `first` and `count` locate
    a concept's codes there, for each system."""

    text: pl.Series
    first: dict[str, Array]
    count: dict[str, Array]


def draw(block: RowBlock) -> Tables:
    return {
        "discharges": _discharges(block, block.years(FIRST_YEAR, LAST_YEAR), may_have_cancer=True)
    }


def stays_without_cancer(cohort: SyntheticCohort, year: Array) -> pl.DataFrame:
    """A stay in each given year, numbered apart from the cohort's own."""
    index = LAST_INDEX - np.arange(len(year))
    block = RowBlock(cohort, index, np.random.default_rng(cohort.seed))
    return _discharges(block, year, may_have_cancer=False)


def _discharges(block: RowBlock, year: Array, *, may_have_cancer: bool) -> pl.DataFrame:
    system = ((year > 2015) | ((year == 2015) & block.chance(0.25))).astype(np.int16)
    male = block.chance(0.97)
    band = block.position(AGE_BANDS[:, 1])
    first_age = AGE_BANDS[:, 0].astype(int)
    age = block.random.integers(first_age[band], np.append(first_age[1:], OLDEST + 1)[band])
    shares, relative_risk = np.array(list(RACES.values())).T
    race = block.position(shares)
    cancer = may_have_cancer & male & block.chance(AGE_BANDS[band, 2] * relative_risk[race])
    concepts = draw_concepts(block, male, cancer)
    hospital = block.integers(0, STRATA * HOSPITALS_A_STRATUM - 1)
    stratum = hospital // HOSPITALS_A_STRATUM

    years = pl.Series(year, dtype=pl.Int64)
    discharges = {
        "record_id": "SYN-" + years.cast(str) + "-" + block.numbers(),
        "year": years,
        "code_system": pl.Series(SYSTEMS).gather(system),
        "age_years": block.sometimes(age, missing=0.001),
        "sex": block.sometimes(pl.Series(["female", "male"]).gather(male * 1), missing=0.001),
        "race": pl.Series(list(RACES)).gather(race),
        "hospital_id": hospital + 10_001,
        "stratum": stratum + 1_001,
        "weight": (4.2 + stratum * 0.0312345).round(7),
    }
    return pl.DataFrame(discharges | diagnosis_columns(block, system, concepts))


def draw_concepts(block: RowBlock, male: Array, cancer: Array) -> dict[str, Array]:
    concepts = {OUTCOME: cancer}
    for concept, (without, with_cancer) in RISK_FACTORS.items():
        present = block.chance(np.where(cancer, with_cancer, without))
        concepts[concept] = present & male if concept in MEN_ONLY else present
    return concepts


def diagnosis_columns(
    block: RowBlock, system: Array, concepts: dict[str, Array]
) -> dict[str, pl.Series]:
    slots = enumerate(_diagnoses(block, system, concepts), 1)
    return {f"dx{slot}": _codes().text.gather(codes) for slot, codes in slots}


def _diagnoses(block: RowBlock, system: Array, concepts: dict[str, Array]) -> Array:
    """Positions in the code table, a row for each slot. Concepts turn up in any filled slot."""
    needed = np.sum(list(concepts.values()), axis=0)
    filled = np.maximum(1 + block.random.gamma(2.6, 3.2, block.size).astype(int), needed)
    filled = filled.clip(max=SLOTS)
    # Short steps from a random start never give a discharge the same code twice.
    steps = block.random.integers(1, FILLERS // SLOTS, (SLOTS, block.size), dtype=np.int16)
    steps[0] = block.integers(0, FILLERS)
    slots = steps.cumsum(axis=0, dtype=np.int16) % FILLERS + system * FILLERS
    slots[np.arange(SLOTS)[:, None] >= filled] = EMPTY_SLOT
    next_slot = block.integers(0, 10**6)
    codes = _codes()
    for concept, present in concepts.items():
        rows = np.flatnonzero(present)
        choice = block.random.integers(codes.count[concept][system[rows]])
        slots[next_slot[rows] % filled[rows], rows] = codes.first[concept][system[rows]] + choice
        next_slot[rows] += 1
    return slots


@cache
def _codes() -> _Codes:
    rows = _seed("code_sets")
    taken = {row["code"][:3] for row in (*rows, *_seed("marker_diagnoses"))}
    text: list[str | None] = [*_fillers(taken), None]
    first, count = {}, {}
    for concept in (OUTCOME, *RISK_FACTORS):
        sets = [
            [row["code"] for row in rows if (row["concept"], row["code_system"]) == (concept, s)]
            for s in SYSTEMS
        ]
        count[concept] = np.array([len(codes) for codes in sets])
        first[concept] = len(text) + np.cumsum(count[concept]) - count[concept]
        text += [code for codes in sets for code in codes]
    return _Codes(pl.Series(text), first, count)


def _seed(name: str) -> list[dict[str, str]]:
    with (assets.DBT_PROJECT / "seeds" / f"{name}.csv").open(encoding="utf-8") as seed:
        return list(csv.DictReader(seed))


def _fillers(taken_categories: set[str]) -> list[str]:
    """Invented codes in each system's shape, from categories that no code set touches."""
    random = np.random.default_rng(0)
    icd9 = [f"{number:03}" for number in range(1, 1000)]
    icd10 = [f"{letter}{number:02}" for letter in ascii_uppercase[:20] for number in range(100)]
    fillers = []
    for categories in (icd9, icd10):
        free = [category for category in categories if category not in taken_categories]
        codes = [category + ending for category in free for ending in ("", "0", "1", "9", "20")]
        fillers += random.choice(codes, FILLERS, replace=False).tolist()
    return fillers
