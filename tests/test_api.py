import gc
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import oncomart
from oncomart.errors import InputError
from oncomart.studies.registry import model_versions
from tests.lab import PREDICTORS, Lab, cohort
from tests.pages import ROOT

MEN = cohort(400)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    predictors = PREDICTORS | {"psa": {"bands": [4.1], "missing": "refuse"}}
    return Lab(tmp_path_factory.mktemp("api")).put(MEN).study(predictors=predictors).publish()


@pytest.fixture
def release(clinic):
    return oncomart.open(str(clinic.workspace.root))


def test_opening_loads_no_heavy_library(clinic):
    check = (
        "import sys, oncomart; oncomart.open(sys.argv[1]); "
        "assert not {'numpy', 'pandas', 'duckdb', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check, clinic.workspace.root], check=True)


def test_a_query_outlives_the_expression_that_opened_its_release(clinic):
    relation = oncomart.open(clinic.workspace.root).sql("from scores.current")
    gc.collect()
    assert len(relation.df()) == len(relation.pl()) == len(pa.table(relation.arrow())) == 400


@pytest.mark.parametrize(
    "query", ["drop view scores.current", "from read_text('oncomart.yml')", "from nothing"]
)
def test_it_only_reads_the_release(release, query):
    with pytest.raises(InputError):
        release.sql(query)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_gets_the_stored_scores_and_keeps_its_kind(clinic, release, kind):
    frame = kind(MEN)
    found = release.predict("s/full", frame)
    stored = dict(clinic.rows("select record_id, probability from scores.current"))
    assert type(found) is type(frame)
    assert np.array(found["probability"]).tolist() == [stored[each] for each in MEN.record_id]


def test_each_row_that_cannot_be_scored_has_its_reason(clinic, release):
    frame = pd.DataFrame(
        {
            "AGE": [60, None, 60, 60, 60, 300, 60],
            "psa": [4.1, "4,1", None, "high", 4.1, 4.1, 4.1],
            "dre": [1, None, 0, 0, 0.5, 0, 0],
            "group": pd.Categorical([*"aaaaaa", "z"]),
        },
        index=list("aabcdef"),
    )
    found = release.predict("s", frame)
    assert list(found.index) == list(frame.index) and "probability" not in frame
    assert found.probability.notna().tolist() == [True, True] + [False] * 5
    assert found.imputed.dropna().tolist() == ["age, dre"]
    causes = ["psa is missing", "psa must be", "dre must be", "age is outside", "group must be"]
    for reason, cause in zip(found.reason_not_scored.iloc[2:], causes, strict=True):
        assert reason.startswith(cause)
    typed = clinic.command("predict", "s", "age=60", "psa=4.1", "dre=yes", "group=a", "--json")
    assert found.probability.iloc[0] == json.loads(typed)["probability"]
    narrow = release.predict("s", frame.head(1).astype({"psa": "float32"}))
    assert narrow.probability.iloc[0] == found.probability.iloc[0]


def test_many_rows_and_none_get_the_answers_of_a_few(release):
    many = release.predict("s", MEN.sample(45_001, replace=True, random_state=1))
    assert many.probability.equals(release.predict("s", MEN).probability[many.index])
    assert len(release.predict("s", MEN.head(0))) == 0


def test_equations_and_mistakes(release):
    assert {"s/full", "pbcg_2018"} <= set(release.models)
    assert [item.name for item in release.card("s").inputs] == list(PREDICTORS)
    man = pl.DataFrame({"psa_ng_ml": [4], "age_years": [65], "african_ancestry": ["no"]})
    found = release.predict("pbcg_2018", man).row(0, named=True)
    assert found["probability"] == pytest.approx(1 - found["probability_no_cancer"])
    with pytest.raises(InputError, match="needs psa"):
        release.predict("s", MEN.drop(columns="psa"))
    with pytest.raises(InputError, match="It has: s/full"):
        release.predict("t", MEN)
    with pytest.raises(TypeError):
        release.predict("s", {"psa": [4]})


def test_the_manuals_lines_run(biopsy_workspace):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    [lines] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(lines.replace('"clinic"', repr(str(biopsy_workspace.root))), names)
    found = names["release"].predict("prostate_biopsy", names["men"])
    both = found.merge(names["scores"].dropna(subset="probability"), on="record_id")
    assert len(both) > 90 and both.probability_x.equals(both.probability_y)
    assert found.trained_on_synthetic_data.all() and "SYNTHETIC" in repr(names["release"])


def test_it_stays_on_its_release(lab):
    lab.put(MEN).study(threshold=0.2).publish()
    first = oncomart.open(lab.workspace.root)
    lab.append(cohort(200, seed=1))
    lab.run(retrain=True)
    model_versions.promote(lab.workspace, "s")
    later = oncomart.open(lab.publish().workspace.root)
    assert [len(each.sql("from scores.current")) for each in (first, later)] == [400, 600]
    before, after = (each.predict("s", MEN).probability for each in (first, later))
    assert not before.equals(after)
    assert oncomart.open(lab.workspace.root, first.id).predict("s", MEN).probability.equals(before)
