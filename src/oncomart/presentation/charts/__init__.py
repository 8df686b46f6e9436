"""Charts, as Vega-Lite specifications, and the look that they share.

A chart is given only what it draws. Words reach it as data, never as part of an expression.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oncomart.files import fingerprint
from oncomart.presentation.rows import Row

Spec = dict[str, Any]

# After Okabe and Ito: colours that colour-blind readers can tell apart, on light and on dark.
BLUE, ORANGE, RED, GREY = "#1380c2", "#e69f00", "#d55e00", "#8b93a1"
INK = "currentColor"
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", RED, GREY)
_DASHES = ([1, 0], [6, 3], [2, 2], [9, 3, 2, 3])
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_FAINT = "rgba(139, 147, 161, 0.22)"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12}
_CONFIG = {
    "background": "transparent",
    "font": "Source Sans, Liberation Sans, Arial, Libertinus Serif, sans-serif",
    "view": {"stroke": None},
    "axis": _TEXT
    | {"gridColor": _FAINT, "domain": False, "ticks": False, "labelPadding": 6}
    | {"titleFontWeight": "normal", "titlePadding": 10, "labelLimit": 340},
    "axisQuantitative": {"tickCount": 5, "labelOverlap": "greedy", "labelSeparation": 6},
    "legend": _TEXT | {"orient": "bottom", "direction": "vertical", "labelLimit": 320},
    "text": {"color": INK, "fontSize": 12},
}


@dataclass(frozen=True)
class Layer:
    """One layer of a Vega-Lite chart. Building it through Altair took most of a page's time."""

    rows: list[Row]
    look: Any = None
    channels: dict[str, Any] = field(default_factory=dict)

    def mark(self, kind: str, **look: Any) -> "Layer":
        return replace(self, look={"type": kind, **look})

    def encode(self, **channels: dict[str, Any] | str) -> "Layer":
        """A string names a field."""
        given = {k: {"field": v} if isinstance(v, str) else v for k, v in channels.items()}
        return replace(self, channels=self.channels | given)


def plot(rows: Iterable[Row], **channels: dict[str, Any] | str) -> Layer:
    """A chart's data reach the browser, so they are no more precise than a picture needs."""

    def rough(value: Any) -> Any:
        return float(f"{value:.4g}") if isinstance(value, float) else value

    return Layer([{name: rough(v) for name, v in row.items()} for row in rows]).encode(**channels)


def by_series(rows: Iterable[Row], second: str = "") -> dict[str, Any]:
    """Colour by the `series` field, and repeat it as `shape` or `strokeDash`."""
    names = list(dict.fromkeys(row.get("series", "") for row in rows))
    if len(names) < 2:
        return {"color": {"value": BLUE}}
    is_short = sum(map(len, names)) < 36
    legend = {"title": None, "direction": "horizontal" if is_short else "vertical"}

    def channel(choices: Sequence[Any]) -> dict[str, Any]:
        scale = {"domain": names, "range": [choices[i % len(choices)] for i in range(len(names))]}
        return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}

    seconds: dict[str, Sequence[Any]] = {"shape": _SHAPES, "strokeDash": _DASHES}
    return {"color": channel(_COLOURS)} | ({second: channel(seconds[second])} if second else {})


def axis(name: str, title: str, style: str = "", **scale: Any) -> dict[str, Any]:
    """A quantitative position. `style` is a d3 format."""
    shown = {"title": title} | ({"format": style} if style else {})
    return {"field": name, "type": "quantitative", "axis": shown, "scale": scale}


def names(title: str, **options: Any) -> dict[str, Any]:
    """A position by `label`, in the order of the rows."""
    return {"field": "label", "type": "nominal", "sort": None, "axis": {"title": title, **options}}


def listing(title: str, **options: Any) -> dict[str, Any]:
    """Names down the left side, with the title above them."""
    above = {"titleAngle": 0, "titleAlign": "right", "titleBaseline": "bottom"}
    return names(title, **above, titleX=-6, titleY=-2, titleFontWeight="bold", **options)


def finish(*layers: Layer, height: int) -> Spec:
    """`height` is the plot's, to which the axes and legend add. Empty layers are left out."""
    drawn = [(fingerprint(layer.rows), layer) for layer in layers if layer.rows]
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "height": height,
        "layer": [
            {"data": {"name": name}, "mark": layer.look, "encoding": layer.channels}
            for name, layer in drawn
        ],
        "datasets": {name: layer.rows for name, layer in drawn},
        "config": _CONFIG,
        "autosize": {"type": "fit-x", "contains": "padding"},
    }
