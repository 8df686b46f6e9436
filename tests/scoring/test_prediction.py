import subprocess
import sys

import pytest

from oncomart.assets import equation_files
from oncomart.errors import InputError
from oncomart.learn.published import compile_equation, load_equation
from oncomart.scoring.prediction import predict

MODEL = compile_equation(load_equation(equation_files()["pcptrc_2"]))
MAN = {"psa_ng_ml": 4.5, "age_years": 90, "african_ancestry": False, "dre_abnormal": True}


@pytest.mark.parametrize(
    "typed",
    [
        *({"psa_ng_ml": text} for text in ("4,5", "4.5 H", "4500 pg/mL", " 4.50 ")),
        {"age_years": ">89"},
        {"dre_abnormal": "Suspicious", "african_ancestry": "FALSCH"},
        {"family_history": "not known"},
    ],
)
def test_typed_values_mean_what_they_would_in_a_file(typed):
    assert predict(MODEL, MAN | typed) == predict(MODEL, MAN)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("family_history", "none", "must be yes or no"),
        ("family_history", "-", "two ways"),
        ("psa_ng_ml", "1,234", "two ways"),
        ("psa_ng_ml", "4 U/mL", "must be a number in ng/ml"),
        ("psa_ng_ml", "none", "must be a number"),
    ],
)
def test_what_a_file_could_not_load_is_refused(name, text, cause):
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        predict(MODEL, MAN | {name: text})


def test_a_bound_is_scored_as_its_number_and_reported():
    found = predict(MODEL, MAN | {"psa_ng_ml": "> 4,5"})
    assert found.probability == predict(MODEL, MAN).probability
    assert found.bounds == {"psa_ng_ml": ">4.5"}


def test_predicting_imports_no_table_library():
    code = (
        "import sys, oncomart.scoring.prediction; assert not {'pyarrow', 'polars'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
