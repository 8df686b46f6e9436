"""A regression's odds or hazard ratios: a forest plot and its table."""

from collections.abc import Iterator

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import estimate, ratio
from oncomart.presentation.rows import Row, Rows

_DRAWN = (0.02, 100)  # intervals are cut off here, though never a ratio itself
_TICKS = [0.001, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000]
_FINE_TICKS = [0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 3, 4]


def ratios(findings: Findings, model: str) -> ui.Blocks:
    """With several classes or causes, the adjusted ratios of each are drawn side by side."""
    name = "hazard_ratio" if findings.rows("hazard_ratios", model=model) else "odds_ratio"
    rows = findings.rows(f"{name}s", model=model).having("level")
    has_several = len({findings.outcome_of(row) for row in rows}) > 1
    table: dict[str, dict[str, Row]] = {}
    points = []
    for row in rows:
        kind = "Adjusted" if row["adjusted"] else "Crude"
        kind = "Design-based" if row["method"] == "design_based" else kind
        series = f"{findings.outcome_of(row)}, {kind.lower()}" if has_several else kind
        table.setdefault(_contrast(row), {})[series] = row
        if row[name] and (row["adjusted"] or not has_several):
            point = numbers.plotted(row, name, ratio)
            points.append(point | {"label": _contrast(row), "series": series})
    if not points:
        return
    kinds = list(dict.fromkeys(kind for own in table.values() for kind in own))
    body = [[label, *(_cell(own.get(k, {}), name) for k in kinds)] for label, own in table.items()]
    title = wording.words(name)
    spec = plain.intervals(points, "Factor", _log_axis(title, points), reference=1)
    caption = (
        f"Right of the line, a factor goes with the outcome "
        f"{'coming sooner' if name == 'hazard_ratio' else 'more often'}. Adjusted ratios hold the "
        "other factors equal, and crude ones do not. None of them shows a cause."
    )
    yield ui.Figure(f"{title}s", spec, caption)
    yield ui.TextTable([f"{title} (95% interval)", *kinds], body)
    yield from ui.small(*_remarks(findings, model, rows))


def has_interaction(terms: Rows) -> bool:
    return any(":" in name for name in terms.distinct("predictor"))


def _log_axis(title: str, points: list[Row]) -> Row:
    ends = [1, *(point[end] for point in points for end in ("x", "low", "high") if point[end])]
    drawn = [*_DRAWN, *(point["x"] for point in points)]
    low, high = max(min(ends), min(drawn)) / 1.1, min(max(ends), max(drawn)) * 1.1
    x = axis("x", title, ".3~g", type="log", domain=[low, high], nice=False)
    ticks = sorted({*_TICKS, *_FINE_TICKS}) if high / low < 6 else _TICKS
    x["axis"] |= {"values": ticks, "tickCount": 100}
    return x


def _remarks(findings: Findings, model: str, rows: Rows) -> Iterator[str]:
    if penalty := findings.models[model]["penalty"]:
        text = f"Adjusted ratios are shrunk towards 1 by a {penalty} penalty, so they have no "
        dropped = " A factor with a ratio of exactly 1 was dropped." if penalty == "lasso" else ""
        yield f"{text}interval or p-value.{dropped}"
    if has_interaction(rows):
        yield (
            "A row for two factors says how much one's ratio is multiplied by the other. The ratio "
            "of either alone holds only at the value of the other that its row names."
        )
    if len({row.get("cause") for row in rows}) > 1:
        yield "Each cause's ratios are among those who have had neither event so far."
    if findings.limit and (hidden := rows.where(ci_low=None, reason=None).distinct("label")):
        yield findings.hidden(f"some figures of {'; '.join(hidden)}")


def _contrast(row: Row) -> str:
    if (row["level"], row["reference"]) == ("yes", "no"):
        return str(row["label"])
    against = f" vs {row['reference']}" if row["reference"] else ""
    return f"{row['label']}: {row['level']}{against}"


def _cell(row: Row, name: str) -> str:
    p = "" if row.get("p_value") is None else f", p\xa0{numbers.p_value(row['p_value'])}"
    return estimate(row, name, ratio) + p
