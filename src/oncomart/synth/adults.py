"""Adults of a stratified, clustered survey like the NHIS. Activity has no effect on cancer."""

import numpy as np
import polars as pl

from oncomart.synth.block import RowBlock, Tables, unless

STRATA, CLUSTERS_A_STRATUM = 50, 2
RACES = {"white": 62, "black": 14, "hispanic": 16, "asian_pacific": 6, "native_american": 1}
# The share who do each activity at least weekly.
ACTIVITIES = {"vigorous_per_week": 0.38, "moderate_per_week": 0.55, "strengthening_per_week": 0.25}


def draw(block: RowBlock) -> Tables:
    year = pl.Series(block.years(2009, 2012))
    age = block.normal(56, 18).clip(18, 85).astype(int)
    male = block.chance(0.6)
    race = block.label(RACES)
    cluster = block.integers(0, STRATA * CLUSTERS_A_STRATUM - 1)
    stratum = cluster // CLUSTERS_A_STRATUM
    neighbourhood = 0.2 * np.sin(cluster)
    black = (race == "black").to_numpy()
    cancer = block.event(-2.9 + 0.095 * (age - 65) + 0.6 * black + neighbourhood)

    adults = {
        "record_id": "SYN-" + year.cast(str) + "-" + block.numbers() + "-1-1",
        "year": year,
        "age_years": age,
        "sex": pl.Series(["female", "male"]).gather(male * 1),
        "race": race,
        "bmi": block.sometimes(np.exp(block.normal(3.3, 0.19)).round(2), missing=0.04),
        "prostate_cancer": unless(~male | block.chance(0.003), cancer),
        **{
            name: block.sometimes(block.chance(share) * block.integers(1, 7), missing=0.015)
            for name, share in ACTIVITIES.items()
        },
        "stratum": stratum + 1,
        "weight": np.exp(block.normal(8.5 + 0.01 * stratum, 0.5)).astype(int),
        "cluster": cluster % CLUSTERS_A_STRATUM + 1,
    }
    return {"survey_adults": pl.DataFrame(adults)}
