"""Lines, bars and intervals. Rows have an optional `series`, and a `tip` shown on hover."""

from collections.abc import Sequence

from oncomart.presentation import charts
from oncomart.presentation.charts import GREY, INK, Layer, Spec, axis, by_series, finish, plot
from oncomart.presentation.rows import Row

_ALONG = {"labelAngle": 0, "labelOverlap": "greedy", "labelSeparation": 10}
_DODGED = {"field": "series", "type": "nominal", "sort": None}


def lines(
    rows: Sequence[Row],
    x: Spec,
    y: Spec,
    *,
    diagonal: float | None = None,
    dots: bool = False,
    marks: Sequence[Row] = (),
) -> Spec:
    """Points `x`, `y` joined in order. `marks` are single points that carry a `label`."""
    chart = plot((row | {"order": position} for position, row in enumerate(rows)), x=x, y=y)
    order = {"field": "order", "type": "quantitative"}
    line = chart.mark("line", clip=True, strokeWidth=2.2)
    layers = [_diagonal(diagonal, x, y), line.encode(order=order, **by_series(rows, "strokeDash"))]
    if dots:
        layers.append(chart.mark("circle", clip=True, opacity=1).encode(**by_series(rows)))
    # Named in a legend, as labels beside two close marks would overprint.
    scale = {"domain": [mark["label"] for mark in marks], "range": ["diamond", "square"]}
    legend = {"title": None, "direction": "horizontal"}
    shape = {"field": "label", "type": "nominal", "scale": scale, "legend": legend}
    marked = plot(marks, x=x, y=y, shape=shape)
    layers.append(marked.mark("point", size=110, filled=True, color=INK, opacity=1))
    return finish(*layers, height=260)


def calibration(curve: Sequence[Row], groups: Sequence[Row], word: str) -> Spec:
    """Rows have `x`, `y`, `low` and `high`."""
    top = min(1.0, 1.15 * max(max(row["x"], row["y"]) for row in (groups or curve)))
    x = axis("x", f"Predicted {word}", "~%", domain=[0, top])
    y = axis("y", "Observed share", "~%", domain=[0, top])
    low, colour = y | {"field": "low"}, by_series(())
    fitted, grouped = plot(curve, x=x, **colour), plot(groups, x=x, **colour)
    return finish(
        _diagonal(top, x, y),
        fitted.mark("area", opacity=0.16, clip=True).encode(y=low, y2="high"),
        fitted.mark("line", clip=True).encode(y=y),
        grouped.mark("rule", clip=True).encode(y=low, y2="high"),
        grouped.mark("circle", size=55, opacity=1, clip=True).encode(y=y, tooltip="tip"),
        height=260,
    )


def _diagonal(top: float | None, x: Spec, y: Spec) -> Layer:
    ends = plot([{"x": 0, "y": 0}, {"x": top, "y": top}] if top else [], x=x, y=y)
    return ends.mark("line", color=GREY, strokeDash=[4, 4], strokeWidth=1)


def _level(value: float | None, along: Spec) -> Layer:
    """For a line across the chart, at one value of an axis."""
    name = along["field"]
    return plot([] if value is None else [{name: value}], **{name: along})


def intervals(rows: Sequence[Row], what: str, x: Spec, *, reference: float | None = None) -> Spec:
    """A dot at `x` and a line from `low` to `high` for each `label`: a forest plot."""
    series = len({row.get("series") for row in rows})
    labels = list(dict.fromkeys(row["label"] for row in rows))
    place = charts.listing(what) | {"scale": {"paddingInner": 0.35, "domain": labels}}
    chart = plot(rows, y=place, tooltip="tip", **({"yOffset": _DODGED} if series > 1 else {}))
    spans = chart.encode(x=x | {"field": "low"}, x2="high", **by_series(rows))
    dots = chart.encode(x=x, **by_series(rows, "shape"))
    return finish(
        _level(reference, x).mark("rule", color=GREY),
        spans.mark("rule", strokeWidth=2, clip=True),
        dots.mark("point", filled=True, size=70, opacity=1, clip=True),
        height=len(labels) * (16 + 11 * series),
    )


def bars(
    rows: Sequence[Row], title: str, series: Sequence[str] = (), *, what: str = "Outcome"
) -> Spec:
    """A bar of length `x` for each `label`, with its `tip` written beside it. Naming the `series`
    gives each its colour whichever others occur."""
    colour = by_series([*({"series": name} for name in series), *rows])
    reach = [0, *(row["x"] for row in rows)]
    room = 0.25 * (max(reach) - min(reach)) or 1
    x = axis("x", title, domain=[min(reach), max(reach) + room], nice=False)
    x["axis"] |= {"labels": False, "grid": False}
    chart = plot(row | {"end": max(row["x"], 0)} for row in rows).encode(y=charts.listing(what))
    return finish(
        chart.mark("bar", size=17, cornerRadiusEnd=3).encode(x=x, **colour),
        chart.mark("text", align="left", dx=6).encode(x=x | {"field": "end"}, text="tip"),
        height=28 * len(rows),
    )


def columns(rows: Sequence[Row], title: str, y: Spec) -> Spec:
    """A column of height `y` for each `label`, with the series side by side."""
    x = charts.names(title, **_ALONG)
    chart = plot(rows, x=x, xOffset=_DODGED, y=y, tooltip="tip", **by_series(rows))
    return finish(chart.mark("bar"), height=220)


def boxes(rows: Sequence[Row], x: Spec) -> Spec:
    """For each `label`: the median `x`, quartiles `q1` and `q3`, and whiskers `low` and `high`."""
    chart, colour = plot(rows, y=charts.listing("Outcome"), tooltip="tip"), by_series(())
    return finish(
        chart.mark("rule", color=GREY).encode(x=x | {"field": "low"}, x2="high"),
        chart.mark("bar", size=22, opacity=0.7).encode(x=x | {"field": "q1"}, x2="q3", **colour),
        chart.mark("tick", color=INK, size=22, thickness=2).encode(x=x),
        height=60 * len(rows),
    )


def trend(rows: Sequence[Row], title: str, y: Spec, *, reference: float | None = None) -> Spec:
    """`y` for each `label` in order, with its interval where a row has `low` and `high`."""
    x = charts.names(title, **_ALONG)
    chart = plot(rows, x=x, y=y, **by_series(rows))
    spans = plot((row for row in rows if row.get("low") is not None), **chart.channels)
    return finish(
        chart.mark("line", strokeWidth=1.5).encode(**by_series(rows, "strokeDash")),
        chart.mark("circle", size=45, opacity=1).encode(tooltip="tip"),
        spans.mark("rule", opacity=0.55, clip=True).encode(y=y | {"field": "low"}, y2="high"),
        _level(reference, y).mark("rule", color=GREY, strokeDash=[4, 4]),
        height=210,
    )
