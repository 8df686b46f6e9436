"""The look that all charts share. Words reach a chart as data, never as part of an expression."""

from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt

from oncomart.presentation.rows import Row

Spec = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart, on light and on dark.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#1380c2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
GREY = "#8b93a1"
INK = "currentColor"
_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY)
_DASHES = ([1, 0], [6, 3], [2, 2], [9, 3, 2, 3])
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_FAINT = "rgba(139, 147, 161, 0.22)"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12}
_CONFIG = {
    "background": "transparent",
    "font": "Source Sans, Liberation Sans, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": _TEXT
    | {"gridColor": _FAINT, "domain": False, "ticks": False, "labelPadding": 6}
    | {"titleFontWeight": "normal", "titlePadding": 10, "labelLimit": 340},
    "axisQuantitative": {"tickCount": 5},
    "legend": _TEXT | {"orient": "bottom", "direction": "vertical", "labelLimit": 320},
    "text": {"color": INK, "fontSize": 12},
}


def plot(rows: Iterable[Row]) -> alt.Chart:
    """A chart's data reach the browser, so they are no more precise than a picture needs."""
    values = [
        {name: float(f"{v:.4g}") if isinstance(v, float) else v for name, v in row.items()}
        for row in rows
    ]
    return alt.Chart(alt.InlineData(values=values))


def by_series(rows: Iterable[Row], second: str = "") -> dict[str, Any]:
    """Colour by the `series` field, and repeat it as `shape` or `strokeDash`."""
    names = list(dict.fromkeys(row.get("series", "") for row in rows))
    if len(names) < 2:
        return {"color": alt.value(BLUE)}
    is_short = sum(map(len, names)) < 36
    legend = {"title": None, "direction": "horizontal" if is_short else "vertical"}

    def channel(choices: Sequence[Any]) -> dict[str, Any]:
        scale = {"domain": names, "range": [choices[i % len(choices)] for i in range(len(names))]}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    seconds: dict[str, Sequence[Any]] = {"shape": _SHAPES, "strokeDash": _DASHES}
    return {"color": channel(_COLOURS)} | ({second: channel(seconds[second])} if second else {})


def axis(field: str, title: str | None, style: str = "", **scale: Any) -> dict[str, Any]:
    """A quantitative position. `style` is a d3 format."""
    shown = {"title": title} | ({"format": style} if style else {})
    return {"field": field, "type": "quantitative", "axis": shown, "scale": scale}


def names(field: str = "label", **options: Any) -> dict[str, Any]:
    """A position by name, in the order of the rows."""
    return {"field": field, "type": "nominal", "sort": None, "axis": {"title": None, **options}}


def finish(*layers: alt.Chart, height: int) -> Spec:
    """`height` is that of the plot, to which the axes and legend add."""
    spec = alt.layer(*layers).properties(height=height).to_dict(validate=False)
    return spec | {"config": _CONFIG, "autosize": {"type": "fit-x", "contains": "padding"}}
