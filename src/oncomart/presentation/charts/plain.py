"""Lines, bars and intervals. Rows have an optional `series`, and a `tip` shown on hover."""

from collections.abc import Sequence
from typing import Any

from oncomart.presentation.charts.base import (
    GREY,
    INK,
    Layer,
    Spec,
    axis,
    by_series,
    finish,
    listing,
    names,
    plot,
)
from oncomart.presentation.rows import Row

Axis = dict[str, Any]


def lines(
    rows: Sequence[Row],
    x: Axis,
    y: Axis,
    *,
    diagonal: float | None = None,
    dots: bool = False,
    marks: Sequence[Row] = (),
) -> Spec:
    """Points `x`, `y` joined in order. `marks` are single points that carry a `label`."""
    ordered = [row | {"order": position} for position, row in enumerate(rows)]
    chart = plot(ordered).encode(x=x, y=y)
    layers = [
        *_diagonal(diagonal, x, y),
        chart.mark("line", clip=True, strokeWidth=2.2).encode(
            order={"field": "order", "type": "quantitative"}, **by_series(rows, "strokeDash")
        ),
    ]
    if dots:
        layers.append(chart.mark("circle", clip=True, opacity=1).encode(**by_series(rows)))
    if marks:
        # Named in a legend, as labels beside two close marks would overprint.
        scale = {"domain": [mark["label"] for mark in marks], "range": ["diamond", "square"]}
        legend = {"title": None, "direction": "horizontal"}
        shape = {"field": "label", "type": "nominal", "scale": scale, "legend": legend}
        marked = plot(marks).mark("point", size=110, filled=True, color=INK, opacity=1)
        layers.append(marked.encode(x=x, y=y, shape=shape))
    return finish(*layers, height=260)


def calibration(curve: Sequence[Row], groups: Sequence[Row], word: str) -> Spec:
    """Rows have `x`, `y`, `low` and `high`."""
    top = min(1.0, 1.15 * max(max(row["x"], row["y"]) for row in (groups or curve)))
    x = axis("x", f"Predicted {word}", "~%", domain=[0, top])
    y = axis("y", "Observed share", "~%", domain=[0, top])
    low, colour = y | {"field": "low"}, by_series(())
    fitted, grouped = plot(curve).encode(x=x, **colour), plot(groups).encode(x=x, **colour)
    layers = _diagonal(top, x, y)
    if curve:
        layers += [
            fitted.mark("area", opacity=0.16, clip=True).encode(y=low, y2="high"),
            fitted.mark("line", clip=True).encode(y=y),
        ]
    if groups:
        layers += [
            grouped.mark("rule", clip=True).encode(y=low, y2="high"),
            grouped.mark("circle", size=55, opacity=1, clip=True).encode(y=y, tooltip="tip"),
        ]
    return finish(*layers, height=260)


def _diagonal(top: float | None, x: Axis, y: Axis) -> list[Layer]:
    ends = plot([{"x": 0, "y": 0}, {"x": top, "y": top}]).encode(x=x, y=y)
    return [ends.mark("line", color=GREY, strokeDash=[4, 4], strokeWidth=1)] if top else []


def intervals(rows: Sequence[Row], what: str, x: Axis, *, reference: float | None = None) -> Spec:
    """A dot at `x` and a line from `low` to `high` for each `label`: a forest plot."""
    series = len({row.get("series") for row in rows})
    offset = {"yOffset": {"field": "series", "type": "nominal", "sort": None}} if series > 1 else {}
    labels = list(dict.fromkeys(row["label"] for row in rows))
    place = listing(what) | {"scale": {"paddingInner": 0.35, "domain": labels}}
    chart = plot(rows).encode(y=place, tooltip="tip", **offset)
    layers = [
        chart.mark("rule", strokeWidth=2, clip=True).encode(
            x=x | {"field": "low"}, x2="high", **by_series(rows)
        ),
        chart.mark("point", filled=True, size=70, opacity=1, clip=True).encode(
            x=x, **by_series(rows, "shape")
        ),
    ]
    if reference is not None:
        layers.insert(0, plot([{"x": reference}]).mark("rule", color=GREY).encode(x=x))
    return finish(*layers, height=len(labels) * (16 + 11 * series))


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
    chart = plot(row | {"end": max(row["x"], 0)} for row in rows).encode(y=listing(what))
    return finish(
        chart.mark("bar", size=17, cornerRadiusEnd=3).encode(x=x, **colour),
        chart.mark("text", align="left", dx=6).encode(x=x | {"field": "end"}, text="tip"),
        height=28 * len(rows),
    )


def columns(rows: Sequence[Row], title: str, y: Axis) -> Spec:
    """A column of height `y` for each `label`, with the series side by side."""
    chart = plot(rows).encode(
        x=names(title, labelAngle=0, labelOverlap="greedy", labelSeparation=8),
        xOffset={"field": "series", "type": "nominal", "sort": None},
        y=y,
        tooltip="tip",
        **by_series(rows),
    )
    return finish(chart.mark("bar"), height=220)


def boxes(rows: Sequence[Row], x: Axis) -> Spec:
    """For each `label`: the median `x`, quartiles `q1` and `q3`, and whiskers `low` and `high`."""
    chart, colour = plot(rows).encode(y=listing("Outcome"), tooltip="tip"), by_series(())
    return finish(
        chart.mark("rule", color=GREY).encode(x=x | {"field": "low"}, x2="high"),
        chart.mark("bar", size=22, opacity=0.7).encode(x=x | {"field": "q1"}, x2="q3", **colour),
        chart.mark("tick", color=INK, size=22, thickness=2).encode(x=x),
        height=60 * len(rows),
    )


def trend(rows: Sequence[Row], title: str, y: Axis, *, reference: float | None = None) -> Spec:
    """`y` for each `label` in order, with its interval where a row has `low` and `high`."""
    x = names(title, labelAngle=0, labelOverlap="greedy", labelSeparation=10)
    chart = plot(rows).encode(x=x)
    layers = [
        chart.mark("line", strokeWidth=1.5).encode(y=y, **by_series(rows, "strokeDash")),
        chart.mark("circle", size=45, opacity=1).encode(y=y, tooltip="tip", **by_series(rows)),
    ]
    if any(row.get("low") is not None for row in rows):
        spans = chart.mark("rule", opacity=0.55, clip=True)
        layers.append(spans.encode(y=y | {"field": "low"}, y2="high", **by_series(rows)))
    if reference is not None:
        layers.append(
            plot([{"y": reference}]).mark("rule", color=GREY, strokeDash=[4, 4]).encode(y=y)
        )
    return finish(*layers, height=210)
