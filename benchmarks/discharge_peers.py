"""The scripts that oncomart replaces: read discharges, flag them, fit, take the AUC, write scores.

Run as `python -m benchmarks.discharge_peers PEER FILE OUT`. Each writes its AUC to OUT.auc.
"""

import csv
import sys
import time
from pathlib import Path

CODE_SETS = Path(__file__).parents[1] / "dbt_project" / "seeds" / "code_sets.csv"
OUTCOME = "prostate_cancer"
PEOPLE = ["record_id", "year", "code_system", "age_years", "sex", "race"]


def diagnosis_columns(file: Path) -> list[str]:
    with file.open(newline="") as lines:
        return [name for name in next(csv.reader(lines)) if name.startswith("dx")]


def concept_bits() -> tuple[list[str], dict[str, dict[str, int]]]:
    """The concepts, and for each code system a bit mask of each code's concepts."""
    with CODE_SETS.open() as file:
        rows = list(csv.DictReader(file))
    concepts = sorted({row["concept"] for row in rows})
    bits: dict[str, dict[str, int]] = {"icd9cm": {}, "icd10cm": {}}
    for row in rows:
        codes = bits[row["code_system"]]
        codes[row["code"]] = codes.get(row["code"], 0) | 1 << concepts.index(row["concept"])
    return concepts, bits


def with_pandas(file: Path, out: Path) -> float:
    import numpy as np
    import pandas as pd
    import statsmodels.api as sm
    from sklearn.metrics import roc_auc_score

    concepts, bits = concept_bits()
    diagnoses = diagnosis_columns(file)
    # Codes must be read as text, or 01882 becomes 1882.
    types = dict.fromkeys(["record_id", "code_system", "sex", "race", *diagnoses], "str")
    rows = pd.read_csv(file, usecols=[*PEOPLE, *diagnoses], dtype=types)
    rows = rows[(rows.sex == "male") & (rows.age_years >= 35)]
    is_icd9, mask = (rows.code_system == "icd9cm").to_numpy(), np.zeros(len(rows), np.int64)
    for column in diagnoses:
        position, codes = pd.factorize(rows.pop(column))
        old, new = (np.array([*(of.get(c, 0) for c in codes), 0]) for of in bits.values())
        mask |= np.where(is_icd9, old[position], new[position])
    flags = pd.DataFrame({c: (mask >> i) & 1 == 1 for i, c in enumerate(concepts)}, rows.index)
    y = flags.pop(OUTCOME).to_numpy(float)
    race = pd.get_dummies(rows.race.fillna("missing"), drop_first=True)
    x = sm.add_constant(pd.concat([rows.age_years, race, flags], axis=1).to_numpy(float))
    fit = sm.Logit(y, x).fit(disp=0)
    assert fit.bse.size
    scores = rows[["record_id", "year"]].assign(probability=fit.predict())
    scores.to_parquet(out, index=False)
    return roc_auc_score(y, scores.probability)


def with_polars(file: Path, out: Path) -> float:
    import polars as pl

    concepts, bits = concept_bits()
    diagnoses = diagnosis_columns(file)

    def mask(codes: dict[str, int]) -> pl.Expr:
        each = [
            pl.col(c).replace_strict(codes, default=0, return_dtype=pl.Int16) for c in diagnoses
        ]
        return pl.reduce(lambda a, b: a | b, each)

    found = (
        pl.when(code_system="icd9cm").then(mask(bits["icd9cm"])).otherwise(mask(bits["icd10cm"]))
    )
    rows = (
        pl.scan_csv(file, schema_overrides=dict.fromkeys(["record_id", *diagnoses], pl.String))
        .filter(pl.col("age_years") >= 35, sex="male")
        .select("record_id", "year", "age_years", "race", mask=found)
        .with_columns(**{c: pl.col("mask") & (1 << i) > 0 for i, c in enumerate(concepts)})
        .collect(engine="streaming")
    )
    risk, area = _glum(rows, concepts)
    rows.select("record_id", "year", probability=risk).write_parquet(out)
    return area


def from_mart(file: Path, out: Path) -> float:
    """The fit alone, on the rows of a mart. Its time, imports aside, goes to OUT.seconds."""
    import glum  # noqa: F401
    import polars as pl

    concepts, _ = concept_bits()
    started = time.perf_counter()
    rows = pl.scan_parquet(file).filter(pl.col("age_years") >= 35, sex="male")
    _, area = _glum(rows.select("age_years", "race", *concepts).collect(), concepts)
    out.with_suffix(".seconds").write_text(str(time.perf_counter() - started))
    return area


def _glum(rows, concepts):
    import polars as pl
    from glum import GeneralizedLinearRegressor
    from sklearn.metrics import roc_auc_score

    x = rows.select(
        pl.col("age_years").cast(pl.Float64),
        pl.col("race").fill_null("missing").cast(pl.Categorical),
        *(concept for concept in concepts if concept != OUTCOME),
    ).to_pandas()
    y = rows[OUTCOME].to_numpy().astype(float)
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True).fit(x, y)
    assert model.std_errors(x, y, robust=False).size
    risk = model.predict(x)
    return risk, roc_auc_score(y, risk)


if __name__ == "__main__":
    peer, source, target = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    run_peer = {"pandas": with_pandas, "polars": with_polars, "glum": from_mart}[peer]
    target.with_suffix(".auc").write_text(str(run_peer(source, target)))
