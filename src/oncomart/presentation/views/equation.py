"""A regression written out, so that a reader can work out its answer with no software of ours."""

from oncomart.learn.features.transforms import BASES
from oncomart.presentation import blocks as ui
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import ABSENT
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views.ratios import has_interaction

_LOGARITHMS = {"log2": "log₂", "log": "ln", "log10": "log₁₀"}
_SPLINE = (
    "A spline with knots t(1) to t(k) is restricted and cubic, as in Harrell's rms. Its term "
    "“spline 1” is x. Term “spline j + 1” is [P(j) − P(k − 1) × (t(k) − t(j)) / (t(k) − t(k − 1)) "
    "+ P(k) × (t(k − 1) − t(j)) / (t(k) − t(k − 1))] / (t(k) − t(1))², where P(j) is (x − t(j))³ "
    "if x is above t(j), and 0 if not. Knots are on the scale of x."
)


def equation(findings: Findings, model: str) -> ui.Blocks:
    rows, terms = (findings.rows(table, model=model) for table in ("coefficients", "terms"))
    if not rows:
        return
    yield ui.Heading("The equation")
    yield ui.Text(_recipe(findings, model, rows))
    width = 4 if terms.having("knots") else 2
    header = ["Predictor", "Enters as", "Spline knots, as x", "The same, as values"]
    described = [_described(findings, term)[:width] for term in terms]
    yield ui.TextTable(header[:width], described, width)
    if terms.having("knots"):
        yield ui.Text(_SPLINE, "small")
    own = Rows(r | {"of": findings.outcome_of(r)} for r in rows if r["method"] != "design_based")
    columns = own.by("of") if len(own.distinct("of")) != 1 else {"Coefficient": own}
    if weighted := rows.where(method="design_based"):
        columns["Design-based, not used for scores"] = weighted
    body = []
    for row in next(iter(columns.values())):
        same = (of.first(predictor=row["predictor"], level=row["level"]) for of in columns.values())
        figures = [*(each.get("coefficient") for each in same), row["if_missing"]]
        body.append([_term(findings, row), *map(_exact, figures)])
    yield ui.TextTable(["Term", *columns, "Term's value if the input is missing"], body)
    if findings.limit and terms.having("reference"):
        text = "A band's or level's value for a missing input is its share of the cohort, so it is "
        yield ui.Text(f"{text}rounded to protect patients.", "small")


def _recipe(findings: Findings, model: str, rows: Rows) -> str:
    word = findings.output + findings.horizon
    text = (
        "L is the intercept plus each term times its coefficient. "
        "A term that names a band or level is 1 for a patient in it, and 0 for others. "
    )
    if has_interaction(rows):
        text += "A term of two factors is the product of theirs. "
    if shift := findings.models[model]["intercept_shift"]:
        text += f"Add {_exact(shift)} to L, which corrects it to the true prevalence. "
    if len(rows.distinct("cause")) > 1:
        text += "Each exp(L) is that cause's cumulative hazard at the horizon. The risk also needs "
        return f"{text}the times at which the two hazards rise, which only the model's file holds."
    if rows.having("cause"):
        return f"{text}The {word} is 1 − exp(−exp(L))."
    if len(rows.distinct("outcome_class")) == 1:
        return f"{text}The {word} is 1 / (1 + exp(−L))."
    return f"{text}A class's {word} is its exp(L) / (1 + the sum of exp(L) over the classes below)."


def _described(findings: Findings, term: Row) -> list[str]:
    if term["reference"]:
        return [term["label"], f"Bands or levels, against {term['reference']}", "", ""]
    unit = findings.rows("inputs", model=term["model"]).first(name=term["predictor"]).get("unit")
    x = "the value" + f" in {unit}" * bool(unit)
    if term["floor"] is not None:
        x += f", or {_exact(term['floor'])} if that is more"
    if term["transform"]:
        x = f"{_LOGARITHMS[term['transform']]}({x})"
    knots = term["knots"] or []
    values = [BASES[term["transform"]] ** knot for knot in knots] if term["transform"] else knots
    return [term["label"], f"x = {x}", *("; ".join(map(_exact, own)) for own in (knots, values))]


def _term(findings: Findings, row: Row) -> str:
    if row["level"] is None:
        return "Intercept"
    level = " × ".join("x" if own.startswith("per ") else own for own in row["level"].split(" × "))
    return f"{row['label'] or findings.label(row['predictor'])}: {level}"


def _exact(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.7g}"
