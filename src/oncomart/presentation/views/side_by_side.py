"""Models beside each other, and one model in each subgroup."""

from functools import partial

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.disclosure.small_cells import size_of
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import ABSENT, count, decimal, estimate, percent
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import decision, performance
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

_METRICS = (wording.AUC, wording.RATIO, wording.SLOPE)
_FIGURES = ("Records (cases)", *map(wording.metric, _METRICS))
_figures = partial(performance.judged, metrics=_METRICS)
_HELD_OUT = {
    "site_held_out": ("Each site, by a fit on the others", "Site"),
    "temporal": ("Later periods, by a fit on the earlier ones", "Period"),
}
_AUC = axis("x", "AUC (0.5 is chance, 1 is perfect)", zero=False)


def at_threshold(findings: Findings, model: str, subgroup: str, threshold: float) -> ui.Blocks:
    """At the study's own threshold each model has its own, chosen by the same policy."""
    chosen = findings.listed("decisions", model, subgroup=ALL, threshold=threshold).first()
    by_policy = chosen.get("is_study_threshold")
    has_common = findings.rows("decisions", subgroup=COMMON)
    group = COMMON if subgroup == ALL and has_common else subgroup
    place: Row = {"is_study_threshold": True} if by_policy else {"threshold": threshold}
    places = dict.fromkeys(findings.models, place) | {CLINICAL_RULE: {}}
    body, groups, left_out = [], set(), []
    for name, own in places.items():
        rows = findings.validated("decisions", name, **own)
        if row := rows.first(subgroup=group) or rows.first(subgroup=subgroup):
            groups.add(row["subgroup"])
            kind = wording.KINDS[findings.models[name]["kind"]] if name != CLINICAL_RULE else ""
            body.append([findings.title(name), kind, *_outcomes(findings, row)])
        elif findings.listed("decisions", name, subgroup=subgroup, **own):
            left_out.append(findings.title(name))
    text = f"{findings.subgroup(group)}, for each 1,000."
    if groups - {group}:
        text += " Where that would reveal a small count, a row is of all whom it can score."
    if by_policy:
        policy = findings.study["threshold_policy"]
        text += f" Each model is at its own threshold, which aims at a {policy}."
    has_rule = bool(findings.validated("decisions", CLINICAL_RULE))
    if len(body) + len(left_out) < len(findings.models) + has_rule:
        text += " A model is left out where it gives no probability."
    header = ["Model", "Kind", "Threshold", "Records", "Sensitivity", *decision.headings(findings)]
    yield ui.Text(text)
    yield ui.TextTable(header, body, labels=2)
    yield from ui.small(findings.hidden(*left_out))


def _outcomes(findings: Findings, row: Row) -> list[str]:
    cases, others = (0, 0) if row["tp"] is None else size_of(row)
    size, found = count(cases + others or None), percent(row["tp"] / cases if cases else None)
    at = numbers.threshold(row["threshold"])
    return [at, size, found, *decision.avoided_and_missed(findings, row)]


def choice(findings: Findings) -> str:
    """Why the proposed model was proposed, which need not be the live one."""
    proposed, live = findings.study["proposed_model"], findings.live.get("model")
    reason = findings.study["choice_reason"]
    text = f"Proposed: {findings.title(proposed)}. {reason}" if proposed else ""
    if live and live != proposed:
        text += f" A person made “{findings.title(live)}” the live model."
    return text.strip()


def models(findings: Findings, model: str) -> ui.Blocks:
    """Every model's validated figures, on the same patients where that is possible."""
    group = COMMON if findings.rows("metrics", subgroup=COMMON, metric="auc") else ALL
    found = {name: findings.validated("metrics", name, subgroup=group) for name in findings.models}
    found = {name: rows for name, rows in found.items() if rows}
    ranked = [name for name in found if findings.models[name]["kind"] != "recalibrated"]
    points = [point(findings.title(name), found[name].first(metric="auc")) for name in ranked]
    body = [
        [findings.title(name), wording.KINDS[findings.models[name]["kind"]], *_figures(rows)]
        for name, rows in found.items()
    ]
    if text := choice(findings):
        yield ui.Text(text)
    if len(points) > 1:
        spec = plain.intervals(points, "Model", _AUC)
        yield ui.Figure("How well each model ranks", spec, f"{findings.subgroup(group)}.")
    marked = list(found).index(model) if model in found else None
    yield ui.TextTable(["Model", "Kind", *_FIGURES], body, labels=2, marked=marked)
    if len(ranked) > 1:
        drawn = list(dict.fromkeys([model, *ranked]))[:7]
        yield ui.SideBySide([*performance.roc_curves(findings, drawn, findings.outcome_class)])
    yield from _paired_tests(findings, model)


def point(label: str, metric: Row) -> Row:
    return {"label": label, **numbers.plotted(metric, "value", decimal)}


def _paired_tests(findings: Findings, model: str) -> list[ui.Block]:
    labels = {row["predictor"]: f"{row['label']} alone" for row in findings.rows("predictor_aucs")}
    labels |= {name: findings.title(name) for name in findings.models}
    body = []
    for row in findings.rows("comparisons", outcome_class=findings.outcome_class):
        if model in (row["model_a"], row["model_b"]) and row["evaluation"] != "apparent":
            own, other = ("a", "b") if row["model_a"] == model else ("b", "a")
            name = row[f"model_{other}"]
            aucs = decimal(row[f"auc_{own}"]), decimal(row[f"auc_{other}"])
            body.append(
                [labels.get(name) or findings.label(name), *aucs, numbers.p_value(row["p_value"])]
            )
    text = (
        f"Paired {'DeLong ' * (not findings.study['horizon'])}tests on the records that both can "
        "score. A predictor alone has an AUC below 0.5 if high values go with fewer cases."
    )
    table = ui.TextTable(["Against", "This model's AUC", "The other's", "p"], body)
    return ui.section(f"{findings.title(model)} against each alternative", table, text)


def subgroups(findings: Findings, model: str) -> ui.Blocks:
    groups, hidden = _groups(findings, model)
    if len(groups) < 2:
        yield from hidden or [ui.Notice("This model has no subgroups to show.")]
        return
    ordered = sorted(groups, key=lambda name: (name != ALL, name))
    points = Rows(point(findings.subgroup(n), groups[n].first(metric="auc")) for n in ordered)
    overall = findings.metric(model, "auc").get("value")
    spec = plain.intervals(points.having("x"), "Subgroup", _AUC, reference=overall)
    text = "A line that misses the upright one marks a group in which the model ranks differently."
    yield ui.Figure("Does it work for everyone?", spec, text)
    body = [[findings.subgroup(name), *_figures(groups[name])] for name in ordered]
    yield from (ui.TextTable(["Subgroup", *_FIGURES], body), *hidden)
    for evaluation, (title, kind) in _HELD_OUT.items():
        parts, hidden = _groups(findings, model, evaluation=evaluation)
        body = [[findings.subgroup(n), *_figures(rows)] for n, rows in parts.items() if n != ALL]
        if body or hidden:
            yield from (ui.Heading(title), ui.TextTable([kind, *_FIGURES], body), *hidden)
    pooled = findings.rows("pooled", model=model, outcome_class=findings.outcome_class)
    aside = "random effects, with 95% intervals"
    yield from ui.section("Pooled over the sites", pooled_table(pooled, "site"), aside=aside)


def pooled_table(rows: Rows, place: str) -> ui.TextTable:
    """Each `metric`, pooled over so many `sites`."""
    body = []
    for row in rows:
        average, new = estimate(row, "value", decimal), numbers.limits(row, "prediction", decimal)
        body.append([wording.metric(row["metric"]), count(row["sites"]), average, new or ABSENT])
    header = ["Figure", f"{place.title()}s", f"At an average {place}", f"Expect at a new {place}"]
    return ui.TextTable(header, body)


def _groups(findings: Findings, model: str, **equal: str) -> tuple[dict[str, Rows], list[ui.Block]]:
    """The figures of each subgroup that is shown, and a note that names the others."""
    shown = findings.validated("metrics", model, **equal).by("subgroup")
    listed = findings.listed("metrics", model, **equal).distinct("subgroup")
    shown.pop(COMMON, None)
    hidden = sorted(set(listed) - {COMMON, *shown})
    return shown, ui.small(findings.hidden(*map(findings.subgroup, hidden)))
