import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncomart.errors import InputError
from oncomart.learn.published import compile_equation, load_equation

EQUATION = """
title: A made-up equation
source: A test
classes: [free, recurred]
horizon: 5
horizon_unit: years
baseline_survival: 0.8
inputs:
  size_mm: {label: Size}
  nodes: {label: Positive nodes}
terms:
  middling: {input: size_mm, above: 20, up_to: 50}
  capped: {input: nodes, cap: 19}
  bent: {input: nodes, cap: 19, knots: [0, 1, 9]}
  crossed: {input: size_mm, power: 0.5, times: capped}
variants:
  - scores:
      recurred: {intercept: -0.1, middling: 0.34, capped: 0.3, bent: -0.81, crossed: 0.01}
"""


def compiled(tmp_path, text):
    (tmp_path / "cox.yml").write_text(text, encoding="utf-8")
    return compile_equation(load_equation(tmp_path / "cox.yml"))


def test_a_cox_equation_gives_the_risk_by_its_horizon(tmp_path):
    model = compiled(tmp_path, EQUATION)
    size, nodes = np.array([16.0, 25, 64]), np.array([0.0, 3, 40])
    bent = np.array([0, 27 - 8 * 9 / 8, 19**3 - 18**3 * 9 / 8 + 10**3 / 8]) / 81
    score = -0.1 + np.array([0, 0.34 + 0.9 + 0.15, 5.7 + 1.52]) - 0.81 * bent
    assert_allclose(
        model.run({"size_mm": size, "nodes": nodes}).probability, 1 - 0.8 ** np.exp(score)
    )
    assert (model.card.horizon, model.card.horizon_unit) == (5, "years")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon_unit: years", "", "needs baseline_survival, horizon, horizon_unit"),
        ("survival: 0.8", "survival: 80", "baseline_survival: Input should be less than 1"),
        ("[0, 1, 9]", "[0, 9, 1]", "knots must rise"),
        ("[0, 1, 9]", "[0, 1, 9], bend: 2", "a bend for each but the last two"),
        ("times: capped", "times: crossed", "no term without `times` named crossed"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        compiled(tmp_path, EQUATION.replace(old, new))
