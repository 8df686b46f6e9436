import csv
import itertools
import json
import math

import pytest

from oncomart.assets import equation_files
from oncomart.errors import InputError
from oncomart.learn.published import compile_equation, load_equation
from oncomart.scoring.prediction import predict

MODELS = {name: compile_equation(load_equation(path)) for name, path in equation_files().items()}
CALCULATOR = (
    "psa_ng_ml",
    "age_years",
    "african_ancestry",
    "prior_negative_biopsy",
    "dre_abnormal",
    "family_history",
)
KUO = {
    "age_years": 72,
    "psa_ng_ml": 8.5,
    "prostate_volume_ml": 20,
    "dre_abnormal": "no",
    "trus_echogenicity": "hyperechoic",
}
SCREENED = {
    "age_years": 55,
    "sex": "female",
    "bmi": 22,
    "alcohol_ever": 0,
    "smoker_ever": 0,
    "fit_positive": 0,
}


def log_odds(name, **values):
    probability = predict(MODELS[name], values).probability
    return math.log(probability / (1 - probability))


@pytest.mark.parametrize(
    ("name", "values", "wanted"),
    [
        ("pcptrc_2", (4, 65, 0, 0, 0, 0), (0.758051, 0.182953, 0.058996)),
        ("pbcg_2018", (4, 65, 0, 0, 0, 0), (0.595073, 0.216569, 0.188358)),
        ("pcptrc_2", (10, 70, 1, 0, 1, 1), (0.350651, 0.183845, 0.465504)),
        ("pbcg_2018", (10, 70, 1, 0, 1, 1), (0.081964, 0.125238, 0.792798)),
        ("pcptrc_2", (6, 60, 0), (0.738268, 0.186761, 0.074970)),
        ("pbcg_2018", (6, 60, 0), (0.582699, 0.181275, 0.236026)),
    ],
)
def test_worked_examples(name, values, wanted):
    found = predict(MODELS[name], dict(zip(CALCULATOR, values, strict=False)))
    assert tuple(found.probabilities.values()) == pytest.approx(wanted, abs=1e-6)
    assert found.probability == pytest.approx(1 - wanted[0], abs=1e-6)
    assert not found.imputed


def test_every_sub_model_has_its_own_coefficients(public_data):
    with (public_data.parent / "reference" / "calculator_coefficients.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 32
    for row in rows:
        known = [name for name in CALCULATOR[2:] if row[name]]
        model = MODELS[{"PBCG": "pbcg_2018", "PCPTRC2": "pcptrc_2"}[row["model"]]]
        found = predict(model, {"psa_ng_ml": 8, "age_years": 70, **dict.fromkeys(known, 1)})
        wanted = sum(float(row[name]) for name in ("intercept", *known))
        wanted += 3 * float(row["log2_psa"]) + 70 * float(row["age"])
        odds = found.probabilities[f"{row['outcome']}_grade"] / found.probabilities["no_cancer"]
        assert math.log(odds) == pytest.approx(wanted, abs=1e-9)


def test_kuo_follows_its_table_and_says_so():
    assert predict(MODELS["kuo_2013"], KUO).probability == pytest.approx(0.530, abs=5e-4)
    assert any("45%" in note for note in MODELS["kuo_2013"].card.notes)


@pytest.mark.parametrize(
    ("change", "step"),
    [
        ({"age_years": 75.9}, 0),
        ({"age_years": 76}, 0.15),
        ({"age_years": 70.9}, -0.16),
        ({"psa_ng_ml": 11.2}, 0),
        ({"psa_ng_ml": 11.25}, -0.34),
        ({"psa_ng_ml": 6.7}, 0),
        ({"prostate_volume_ml": 28}, -0.62),
        ({"prostate_volume_ml": 54}, -1.14),
        ({"prostate_volume_ml": 54.1}, -1.40),
    ],
)
def test_kuo_band_edges(change, step):
    assert log_odds("kuo_2013", **{**KUO, **change}) == pytest.approx(0.119 + step)


@pytest.mark.parametrize(
    ("age", "psa", "trus", "wanted"),
    [
        (65, 7, "hyperechoic", -4.88),
        (65.5, 7.01, "isoechoic", -4.88 + 1.23 + 1.27),
        (75, 50, "hypoechoic", -4.88 + 1.23 + 2.28 + 0.75),
        (76, 50.1, "isoechoic", -4.88 + 1.66 + 3.93),
    ],
)
def test_wang_band_edges(age, psa, trus, wanted):
    values = {"age_years": age, "psa_ng_ml": psa, "dre_abnormal": 0, "trus_echogenicity": trus}
    assert log_odds("wang_2011", **values) == pytest.approx(wanted)


def test_points_only_scores_give_no_probability():
    worst = {"age_years": 60, "bmi": 30, "alcohol_ever": 1, "smoker_ever": 1, "fit_positive": 1}
    found = predict(MODELS["soonklang_2021"], worst)
    assert (found.points, found.probability, found.probabilities) == (27, None, {})
    man = {"age_years": 62, "sex": "Male", "family_history": "no", "smoker_ever": "yes"}
    found = predict(MODELS["apcs_2011"], man)
    assert (found.points, found.category) == (4, "high")


def test_polytomous_categories_follow_the_rules_in_whole_tenths():
    for male, old, bmi, alcohol, smoker, fit in itertools.product(
        *[(0, 1)] * 2, (22, 25, 30), *[(0, 1)] * 3
    ):
        advanced = -42 + 9 * male + 7 * old + 10 * (bmi == 30) + 10 * smoker + 20 * fit
        moderate = -21 + 5 * male + 4 * (bmi == 25) + 4 * alcohol
        wanted = "moderate" if advanced > -30 else "average"
        wanted = "advanced" if advanced > min(moderate, -20) else wanted
        values = (55 + 5 * old, ("female", "male")[male], bmi, alcohol, smoker, fit)
        found = predict(
            MODELS["soonklang_2021_polytomous"], dict(zip(SCREENED, values, strict=True))
        )
        assert found.category == wanted
        odds = found.probabilities["advanced"] / found.probabilities["average"]
        assert math.log(odds) == pytest.approx(advanced / 10)


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("pbcg_2018", {"psa_ng_ml": 300, "age_years": 65, "african_ancestry": 0}, "2 to 50"),
        ("pcptrc_2", {"psa_ng_ml": 0, "age_years": 65, "african_ancestry": 0}, "above 0"),
        ("pcptrc_2", {"psa_ng_ml": 4, "age_years": 54, "african_ancestry": 0}, "55 to 90"),
        ("pbcg_2018", {"psa_ng_ml": 4, "age_years": 65}, "african_ancestry is missing"),
        ("kuo_2013", {**KUO, "prior_negative_biopsy": "yes"}, "prior_negative_biopsy is outside"),
        ("kuo_2013", {**KUO, "psa_ng_ml": "nan"}, "psa_ng_ml is missing"),
        ("kuo_2013", {**KUO, "psa_ng_ml": "1_0"}, "must be a number"),
        ("kuo_2013", {**KUO, "dre_abnormal": 2}, "yes or no"),
        ("kuo_2013", {**KUO, "volume": 20}, "no input volume"),
    ],
)
def test_refusals_name_their_cause(name, values, cause):
    with pytest.raises(InputError, match=cause):
        predict(MODELS[name], values)


def test_a_slip_in_an_equation_names_its_line(tmp_path):
    path = tmp_path / "mine.yml"
    path.write_text(equation_files()["wang_2011"].read_text().replace("nodule: 0.75", "nodle: 1"))
    with pytest.raises(InputError, match=r"mine\.yml.*no term named nodle"):
        load_equation(path)


def test_the_command_needs_no_workspace(oncomart, tmp_path):
    values = ("psa_ng_ml=4", "age_years=65", "african_ancestry=0", "dre_abnormal=unknown")
    found = json.loads(oncomart("predict", "pbcg_2018", *values, "--json", cwd=tmp_path).stdout)
    assert found["probability"] == pytest.approx(1 - found["probabilities"]["no_cancer"])
    assert found["points"] is None
    refused = oncomart("predict", "pbcg_2018", "psa_ng_ml=300", *values[1:], code=2, cwd=tmp_path)
    assert "300" not in refused.stderr
