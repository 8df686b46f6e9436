"""Fits, odds ratios and ONNX files, against statsmodels on rows and worked cases."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score

from oncomart.errors import InputError, OncomartError
from oncomart.learn.families.logistic import logistic_in_graph
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.scoring.prediction import predict
from oncomart.studies.reporting.paper_tools import points_from
from tests.lab import PREDICTORS, Lab, cohort

PEOPLE = cohort(1500)
BANDED = {"age": {"bands": [55, 70], "closed": "right"}, "psa": {"bands": "quartiles"}, "dre": None}
MODELS = {
    "full": {},
    "banded": {"predictors": BANDED, "points": True},
    "spline": {"predictors": {"age": {"spline": 4}, "psa": {"transform": "log2", "spline": 3}}},
}
MAN = {"age": 60, "psa": 8, "dre": "yes", "group": "c"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("fits")).put(PEOPLE).study(models=MODELS).run()


def on_rows(formula, frame=PEOPLE, **options):
    return smf.logit(formula, frame.astype({"sick": float})).fit(disp=0, tol=1e-12, **options)


def table(**cells):
    """Rows from counts of (level: (without, with))."""
    rows = [(x, y) for x, counts in cells.items() for y, n in enumerate(counts) for _ in range(n)]
    return pd.DataFrame(rows, columns=["x", "sick"]).reset_index(names="record_id")


def test_patterns_give_the_fit_on_rows(trained):
    fit = on_rows("sick ~ age + np.log2(psa) + dre + group")
    found = trained.frame("from results.odds_ratios where model = 'full' and adjusted")
    order = ["age", "np.log2(psa)", "dre[T.True]", "group[T.b]", "group[T.c]"]
    assert list(found.level) == ["per 1 unit", "per doubling", "yes", "b", "c"]
    assert list(found.odds_ratio) == pytest.approx(list(np.exp(fit.params[order])))
    assert list(found.ci_low) == pytest.approx(list(np.exp(fit.conf_int()[0][order])))
    assert list(found.p_value) == pytest.approx(list(fit.pvalues[order]))
    area = roc_auc_score(PEOPLE.sick.astype(int), fit.predict().round(12))
    assert trained.metric("auc", "apparent") == pytest.approx(area)
    scored = trained.frame("from scores.current where study = 's'")
    assert len(scored) == len(PEOPLE)


def test_crude_ratios_are_of_each_predictor_alone(trained):
    where = "model = 'full' and not adjusted and predictor = 'dre'"
    found = trained.one(f"select odds_ratio from results.odds_ratios where {where}")
    assert found == pytest.approx(np.exp(on_rows("sick ~ dre").params.iloc[1]))


def test_a_spline_matches_patsys_natural_spline(trained):
    age = np.quantile(PEOPLE.age, [0.05, 0.35, 0.65, 0.95]).tolist()
    psa = np.quantile(np.log2(PEOPLE.psa), [0.1, 0.5, 0.9]).tolist()
    spline = "cr({}, knots={}, lower_bound={}, upper_bound={}, constraints='center')".format
    terms = [spline(x, k[1:-1], k[0], k[-1]) for x, k in (("age", age), ("np.log2(psa)", psa))]
    wanted = on_rows(f"sick ~ {' + '.join(terms)}").predict()
    columns = {name: PEOPLE[name].to_numpy(float) for name in ("age", "psa")}
    assert trained.model("spline").run(columns).probability == pytest.approx(wanted)


def test_the_interval_of_one_patient_is_the_delta_method(trained):
    fit = on_rows("sick ~ age + np.log2(psa) + dre + group")
    man = pd.DataFrame([{**MAN, "dre": True}])
    wanted = fit.get_prediction(man).summary_frame().iloc[0]
    found = predict(trained.model("full"), MAN)
    assert (found.probability, *found.interval) == pytest.approx(
        (wanted.predicted, wanted.ci_lower, wanted.ci_upper)
    )


def test_any_runtime_gives_our_numbers_and_our_refusals(trained):
    session = onnxruntime.InferenceSession(trained.model("banded").content)
    ages = [55, np.nextafter(55, 56), 56, 70, np.nextafter(70, 71), 71, 200]
    feed = {"age": ages, "psa": [8.0] * 7, "dre": [0.0] * 7}
    risk = session.run(
        ["probabilities"], {k: np.array(v, float)[:, None] for k, v in feed.items()}
    )[0][:, 1]
    assert risk[0] != risk[1] == risk[2] == risk[3] != risk[4] == risk[5]
    assert np.isnan(risk[6])


@pytest.mark.parametrize("model", MODELS)
def test_reading_the_nomogram_gives_the_onnx_probability(trained, model):
    ticks = trained.frame(f"from results.nomogram where model = '{model}'")
    total_axis = ticks[ticks.predictor == "total"]
    inside = {"up to 55": 50, "(55, 70]": 60, "above 70": 80}
    for seed in range(10):
        values, points = {}, 0
        for name, axis in ticks[~ticks.level.isin(["average patient"])].groupby("predictor"):
            if name == "total":
                continue
            tick = axis.sample(1, random_state=seed).iloc[0]
            values[name], points = inside.get(tick.level, tick.level), points + tick.points
            if (model, name) == ("banded", "psa"):
                values[name] = np.quantile(PEOPLE.psa, 0.125 + tick.position / 4)
        line = np.polyfit(total_axis.points, np.log(total_axis.value / (1 - total_axis.value)), 1)
        read = 1 / (1 + np.exp(-np.polyval(line, points)))
        assert read == pytest.approx(predict(trained.model(model), values).probability)


def test_points_are_those_of_soonklang(trained):
    ratios = np.array([1.98, 1.23, 2.70, 2.08, 2.89, 8.05])
    assert points_from(np.log(ratios)).tolist() == [3.5, 1, 5, 3.5, 5, 10]
    assert trained.one("select min(abs(points)) from results.points") == 1
    assert trained.one("select sum(n) from results.point_risks") == len(PEOPLE)


def test_kuos_age_table_gives_its_odds_ratios(lab):
    counts = table(a=(185, 44), b=(97, 45), c=(85, 55))
    lab.put(counts).study(predictors={"x": {}}).run()
    found = lab.frame("select odds_ratio, ci_low, ci_high from results.odds_ratios where adjusted")
    assert found.round(2).to_numpy().tolist() == [[1.95, 1.20, 3.16], [2.72, 1.70, 4.36]]


def test_the_fit_has_no_penalty(lab):
    lab.put(table(a=(8, 2), b=(2, 8))).study(predictors={"x": {}}).run()
    assert lab.one("select odds_ratio from results.odds_ratios where adjusted") == pytest.approx(16)


def test_separation_is_fitted_by_firth(lab):
    lab.put(table(a=(4, 2), b=(0, 3))).study(predictors={"x": {}}).run()
    ((ratio, method),) = lab.rows(
        "select odds_ratio, method from results.odds_ratios where adjusted"
    )
    assert (ratio, method) == (pytest.approx(3.5 / 0.5 * 4.5 / 2.5), "firth")


def test_useless_predictors_are_left_out_and_reported(lab):
    people = PEOPLE.assign(same=1.5, never=np.nan, twin=PEOPLE.dre)
    extra = {"same": {}, "never": {"missing": "refuse"}, "twin": {}}
    lab.put(people).study(predictors={**PREDICTORS, **extra}).run()
    assert sorted(lab.frame("from results.notes where kind = 'left_out'").message) == [
        "full leaves out never: it is never recorded.",
        "full leaves out same: it is the same for everyone.",
        "full leaves out twin: it only repeats other predictors.",
    ]
    assert lab.one("select count(probability) from scores.current") == len(people)


def test_an_empty_band_joins_a_neighbour_and_not_the_reference(lab):
    people = PEOPLE[~PEOPLE.age.between(70, 74)]
    lab.put(people).study(predictors={"age": {"bands": [55, 70, 75]}}).run()
    risk = [predict(lab.model(), {"age": age}).probability for age in (50, 60, 72)]
    assert risk[0] != risk[1] == risk[2]


def test_missing_values_are_imputed_in_the_graph_and_shown(lab):
    people = PEOPLE.assign(psa=PEOPLE.psa.where(PEOPLE.index % 5 > 0))
    lab.put(people).study().run()
    filled = people.assign(psa=people.psa.fillna(2 ** np.log2(people.psa).mean()))
    wanted = on_rows("sick ~ age + np.log2(psa) + dre + group", filled).predict()
    scores = lab.frame("from scores.current").set_index("record_id").loc[people.record_id]
    assert list(scores.probability) == pytest.approx(wanted)
    assert list(scores.imputed.fillna("")) == ["psa" if gap else "" for gap in people.psa.isna()]
    assert lab.one("select imputed from results.inputs where name = 'psa'") == 300
    assert predict(lab.model(), {"age": 60, "dre": 0}).imputed == ["psa", "group"]


def test_rows_that_predictors_rule_out_are_counted(lab):
    people = PEOPLE.copy()
    people.loc[:2, "psa"], people.loc[3:7, "age"] = 0, None
    predictors = {**PREDICTORS, "age": {"missing": "refuse"}, "group": {"levels": ["b", "a"]}}
    lab.put(people).study(predictors=predictors).run()
    assert lab.rows("select label, n from results.attrition where step > 1") == [
        ("Age: recorded", 1495),
        ("PSA: above 0, for its logarithm", 1492),
        ("Group: one of b, a", (people.group[8:] != "c").sum()),
    ]
    assert (
        lab.one(
            "select count(*) from scores.current "
            "where (probability is null) = (reason_not_scored is null)"
        )
        == 0
    )


def test_three_classes_match_statsmodels(lab):
    rng = np.random.default_rng(3)
    grade = np.where(PEOPLE.sick, np.where(rng.random(1500) < PEOPLE.psa / 30, 2, 1), 0)
    people = PEOPLE.assign(grade=grade)
    lab.put(people).study(outcome={"column": "grade", "classes": [0, 1, 2]}).run()
    fit = smf.mnlogit("grade ~ age + np.log2(psa) + dre + group", people).fit(disp=0, tol=1e-12)
    found = lab.frame("from results.coefficients where predictor = 'psa' order by outcome_class")
    assert list(found.coefficient) == pytest.approx(list(fit.params.loc["np.log2(psa)"]))
    assert list(found.standard_error) == pytest.approx(list(fit.bse.loc["np.log2(psa)"]))
    scores = lab.frame("from scores.current").set_index("record_id").loc[people.record_id]
    assert list(scores.probability) == pytest.approx(1 - fit.predict()[:, 0])
    for table_name in ("metrics", "cutoffs", "calibration", "decisions"):
        views = lab.one(
            f"select list(distinct outcome_class) from results.{table_name} "
            "where evaluation = 'cross_validated'"
        )
        assert sorted(views) == ["0", "1", "2", "not_0"]


def test_repeated_patients_get_cluster_robust_errors(lab):
    people = pd.concat([PEOPLE[:400].assign(person=PEOPLE.record_id[:400])] * 3)
    people["record_id"] = range(len(people))
    lab.put(people).study(patient="person").run()
    once = on_rows("sick ~ age + np.log2(psa) + dre + group", PEOPLE[:400], cov_type="HC0")
    found = lab.one("select standard_error from results.coefficients where predictor = 'age'")
    assert found == pytest.approx(once.bse["age"], rel=0.01)


def test_extreme_risks_keep_their_order_in_onnx():
    graph = Graph()
    probabilities = logistic_in_graph(graph, "x", np.array([[0.0], [1.0]]))
    card = Card(name="logit", inputs=(Input(name="x", kind="number", label="x"),))
    model = StoredModel(graph.finish(card, {"probabilities": probabilities}))
    logits = np.array([-21.0, -20, -7, 18, 19, 20, 21])
    risk = model.outputs({"x": logits})["probabilities"][:, 1]
    assert (np.diff(risk) > 0).all()
    assert risk == pytest.approx(1 / (1 + np.exp(-logits)), rel=1e-6, abs=0)


def test_a_model_that_fails_parity_is_not_registered(lab, monkeypatch):
    monkeypatch.setattr(
        "oncomart.learn.regression_model.Regression.predict",
        lambda _, columns: np.full((len(columns["age"]), 2), 0.5),
    )
    lab.put(PEOPLE[:300]).study().run()
    assert "parity" in lab.outcomes["s"].message
    assert not list(lab.workspace.versions.rglob("*.onnx"))
    with pytest.raises(InputError, match="no trained model"):
        lab.model()


def test_a_runtime_that_changes_its_answers_is_caught(trained, monkeypatch):
    outputs = StoredModel.outputs
    monkeypatch.setattr(
        StoredModel, "outputs", lambda *a: {k: v + 1e-4 for k, v in outputs(*a).items()}
    )
    with pytest.raises(OncomartError, match="no longer gives the answers"):
        trained.model()


@pytest.mark.parametrize("scale", [1e-12, 1e11])
def test_a_unit_changes_no_figure_and_loses_no_axis(lab, trained, scale):
    lab.put(PEOPLE.assign(age=PEOPLE.age * scale, psa=PEOPLE.psa * scale)).study().run()
    for query in (
        "select value from results.metrics where model = 'full' order by evaluation, metric",
        "select p_value from results.odds_ratios where model = 'full' order by all",
        "select (count(value) > 3)::int from results.nomogram where model = 'full' "
        "group by predictor order by predictor",
    ):
        assert lab.frame(query).to_numpy() == pytest.approx(
            trained.frame(query).to_numpy(), nan_ok=True
        )
