"""Nomograms, trees, icon arrays and one person's marker."""

from collections.abc import Sequence

from oncomart.presentation import charts
from oncomart.presentation.charts import BLUE, GREY, INK, ORANGE, RED, Spec, axis, finish, plot
from oncomart.presentation.rows import Row, Rows

_SOLID = {"filled": True, "opacity": 1}
_BARE = {"type": "quantitative", "axis": None}
_PERSON = (
    "M-.3-.68a.3.3 0 1 0 .6 0a.3.3 0 1 0-.6 0z"
    "M-.5.35v-.35q0-.3.3-.3h.4q.3 0 .3.3v.35h-.2v.65h-.6v-.65z"
)


def nomogram(ticks: Rows, marks: Sequence[Row], what: str, title: str) -> Spec:
    """An axis for each `label`, with a `level` at each of its `points`. `marks` are a patient's."""
    placed = Rows()
    span = max(row["points"] for row in ticks) - min(row["points"] for row in ticks)
    for own in ticks.by("label").values():
        # How far the text has come on each line above and below the axis. A number that finds no
        # room can be read from its neighbours, but a level cannot, so levels have more lines.
        lines = (-13, 14) if own[0]["value"] is not None else (-13, 14, -26, 27)
        ends = dict.fromkeys(lines, -span)
        for row in sorted(own, key=lambda row: row["points"]):
            half = (len(row["level"]) + 1) * span / 125
            side = next((s for s, end in ends.items() if row["points"] - half > end), None)
            if side is not None:
                ends[side] = row["points"] + half
            tick = {"label": row["label"], "x": row["points"], "tip": row["level"]}
            placed.append(tick | {"at": side})
    x = axis("x", title, nice=False, zero=False, padding=30)
    x["axis"]["tickCount"] = 10
    y = charts.listing(what, minExtent=170, maxExtent=170, labelLimit=165)
    y["scale"] = {"domain": ticks.distinct("label")}
    chart, patient = (plot(rows, x=x, y=y, tooltip="tip") for rows in (placed, marks))
    layers = [
        # An axis runs on to a patient who lies past its last tick.
        plot([*placed, *marks], x=x, y=y, detail="label").mark("line", color=GREY),
        chart.mark("tick", color=GREY, size=10, thickness=1.5, opacity=1),
    ]
    for side, own in placed.having("at").by("at").items():
        layers.append(plot(own, x=x, y=y, text="tip").mark("text", dy=side, fontSize=11))
    layers.append(patient.mark("point", shape="diamond", size=130, color=RED, **_SOLID))
    reach = max(abs(row["at"] or 0) for row in placed)
    return finish(*layers, height=(2 * reach + 24) * len(ticks.distinct("label")))


def tree(nodes: Rows) -> Spec:
    """Each `node` on a line of its own, indented under its `parent`, with its `label` and `tip`."""
    children, placed, links = nodes.by("parent"), Rows(), Rows()

    def place(node: Row, depth: int) -> None:
        line = len(placed)
        placed.append(node | {"x": depth, "y": line, "end": 30})
        for child in children.get(node["node"], ()):
            below = len(placed)
            links.append({"x": depth, "y": line, "x2": depth, "y2": below})
            links.append({"x": depth, "y": below, "x2": depth + 1, "y2": below})
            place(child, depth + 1)

    place(children[None][0], 0)
    x = _BARE | {"field": "x", "scale": {"domain": [-0.3, 30], "nice": False}}
    y = _BARE | {"field": "y", "scale": {"domain": [len(placed) - 0.5, -0.5], "nice": False}}
    chart = plot(placed, x=x, y=y)
    leaves = [row for row in placed if row["node"] not in children]
    colour = charts.by_series(sorted(leaves, key=lambda row: row["series"]), "shape")
    return finish(
        plot(links, x=x, y=y, x2="x2", y2="y2").mark("rule", color=GREY),
        chart.mark("circle", size=40, color=GREY, opacity=1),
        plot(leaves, x=x, y=y, **colour).mark("point", size=130, **_SOLID),
        chart.mark("text", align="left", dx=12).encode(text="label"),
        chart.mark("text", align="right").encode(x=x | {"field": "end"}, text="tip"),
        height=24 * len(placed),
    )


def icon_array(affected: int, people: int) -> Spec:
    across = 20 if people == 100 else 50
    figures = [{"x": n % across, "y": n // across} for n in range(people)]
    x = {"field": "x", "type": "ordinal", "axis": None, "scale": {"domain": list(range(across))}}
    y = {"field": "y", "type": "ordinal", "axis": None}
    shape, size = (_PERSON, 620) if people == 100 else ("circle", 30)
    look = {"shape": shape, "size": size, "filled": True}
    return finish(
        plot(figures[:affected], x=x, y=y).mark("point", color=RED, opacity=1, **look),
        plot(figures[affected:], x=x, y=y).mark("point", color=GREY, opacity=0.35, **look),
        height=170,
    )


def marker_series(tests: Sequence[Row], cutoff: float, time_title: str, unit: str) -> Spec:
    """Results `y` over time `x`. Those with `positive` stand out and carry their `label`."""
    top = 1.15 * max(cutoff, *(test["y"] for test in tests))
    x, y = axis("x", time_title, "~f", zero=False, padding=24), axis("y", unit, domain=[0, top])
    chart = plot(tests, x=x, y=y)
    line = plot([{"y": cutoff, "label": f"Cut-off {cutoff:g}"}], y=y)
    fired = plot((test for test in tests if test["positive"]), x=x, y=y, tooltip="tip")
    return finish(
        line.mark("rule", color=GREY, strokeDash=[4, 4]),
        line.mark("text", align="left", x=4, dy=-8).encode(text="label"),
        chart.mark("line", color=BLUE),
        chart.mark("circle", size=70, color=BLUE, opacity=1).encode(tooltip="tip"),
        fired.mark("point", shape="triangle-up", size=260, color=ORANGE, **_SOLID),
        fired.mark("text", align="right", dx=-12, dy=-8, color=INK).encode(text="label"),
        height=240,
    )
