"""Male genital tumours as SEER holds them. Only prostate cancers have a PSA or a Gleason score,
which is the leak that the `registry_prostate` study must catch."""

import numpy as np
import polars as pl

from oncomart.synth.block import LAST_DAY, YEAR, Array, RowBlock, Tables, dates, reported, unless

# Share, site, histology and mean age.
TUMOURS = ((0.96, "C619", 8140, 67), (0.028, "C629", 9061, 42), (0.012, "C609", 8070, 66))
RACES = {"white": 70, "black": 14, "hispanic": 8, "asian_pacific": 5, "native_american": 1, None: 2}
INTERPRETATIONS = pl.Series(["normal", "borderline", "elevated"])
OTHER_CAUSES = {"I219": 5, "I64": 2, "C349": 2, "J449": 1}
FOLLOWED_YEARS = 15


def draw(block: RowBlock) -> Tables:
    shares, sites, histologies, mean_ages = map(np.array, zip(*TUMOURS, strict=True))
    tumour = block.position(shares)
    other = tumour > 0
    age = block.normal(mean_ages[tumour], 9.5).clip(20, 89).astype(int)
    race = block.label(RACES)
    black = race.eq_missing("black").to_numpy()
    spread = block.chance(0.12) * block.random.exponential(1.3, block.size)
    psa = np.exp(block.normal(1.8 + 0.01 * (age - 67) + 0.15 * black, 0.6) + spread).round(1)
    severity = 0.045 * (age - 67) + 0.85 * np.log(psa.clip(0.1, 98) / 7) + 0.15 * black
    gleason = 6 + np.searchsorted(
        [-0.3, 1.8, 2.8, 4.8], severity + block.random.logistic(size=block.size)
    )
    untested = other | block.chance(0.1)
    size = np.exp(block.normal(np.where(other, 3.5, 2.7), 0.55)).clip(1, 300).astype(int)

    # Ids have the parts of SEER's own: the year, a registry, a person and a tumour's number.
    year = pl.Series(block.years(2004, 2011))
    person = "1-" + block.numbers()
    cases = {
        "record_id": "SYN-" + year.cast(str) + "-" + person + "-0",
        "patient_id": "SYN-" + person,
        "year": year,
        "age_years": age,
        "sex": "male",
        "race": race,
        "primary_site": pl.Series(sites).gather(tumour),
        "histology": histologies[tumour],
        "behaviour": "malignant",
        "psa_ng_ml": unless(
            untested, reported(psa, floor=0.1, ceiling=98).str.replace("^([<>])", "$1=")
        ),
        "psa_interpretation": unless(
            untested, INTERPRETATIONS.gather(np.searchsorted([3.0, 4.0], psa))
        ),
        "gleason_score": unless(other | block.chance(0.04), gleason),
        "tumour_size_mm": unless(block.chance(np.where(other, 0.15, 0.8)), size),
    }
    hazard = 0.004 * np.exp(0.65 * (gleason - 7) + 0.4 * np.log(psa.clip(0.1, 98) / 7)) * ~other
    cases |= _follow_up(block, year, age, hazard)
    return {"registry_cases": pl.DataFrame(cases)}


def _follow_up(block: RowBlock, year: pl.Series, age: Array, hazard: Array) -> dict[str, pl.Series]:
    """Death from prostate cancer has the yearly `hazard`, and other deaths rise with age."""
    new_year = pl.select(pl.date(pl.lit(year), 1, 1)).to_series().to_physical().to_numpy()
    diagnosed = new_year + block.integers(0, 364)
    of_cancer = block.random.exponential(size=block.size) / hazard.clip(min=1e-9)
    of_other = block.random.exponential(size=block.size) / (0.02 * np.exp(0.085 * (age - 67)))
    watched = np.minimum(
        block.random.uniform(1, FOLLOWED_YEARS, block.size), (LAST_DAY - diagnosed) / YEAR
    )
    years = np.min([of_cancer, of_other, watched], axis=0)
    cause = block.label(OTHER_CAUSES).scatter(np.flatnonzero(years == of_cancer), "C61")
    alive = years == watched
    return {
        "diagnosis_date": dates(diagnosed),
        "last_contact_date": dates(diagnosed + years.clip(min=0) * YEAR),
        "vital_status": pl.Series(["dead", "alive"]).gather(alive * 1),
        "cause_of_death": unless(alive | block.chance(0.01), cause),
    }
