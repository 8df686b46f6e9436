"""Models beside each other, and one model in each subgroup."""

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Text, TextTable, in_pairs
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, decimal, estimate
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import decision, performance
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

_METRICS = ("auc", "observed_over_expected", "calibration_slope")
_FIGURES = ("Records (cases)", *(wording.METRICS[name] for name in _METRICS))
_HELD_OUT = {
    "site_held_out": ("Each site, by a fit on the others", "Site"),
    "temporal": ("Later periods, by a fit on the earlier ones", "Period"),
}
_AUC = axis("x", "AUC (0.5 is chance, 1 is perfect)", zero=False)


def at_threshold(findings: Findings, model: str, subgroup: str, threshold: float) -> list[Block]:
    """At the study's own threshold each model has its own, chosen by the same policy."""
    chosen = findings.listed("decisions", model, subgroup=ALL, threshold=threshold).first()
    by_policy = chosen.get("is_study_threshold")
    has_common = findings.rows("decisions", subgroup=COMMON)
    group = COMMON if subgroup == ALL and has_common else subgroup
    place: Row = {"is_study_threshold": True} if by_policy else {"threshold": threshold}
    found = {name: findings.validated("decisions", name, **place) for name in findings.models}
    found[CLINICAL_RULE] = findings.validated("decisions", CLINICAL_RULE)
    body, groups, left_out = [], set(), []
    for name, rows in found.items():
        if row := rows.first(subgroup=group) or rows.first(subgroup=subgroup):
            groups.add(row["subgroup"])
            kind = wording.KINDS[findings.models[name]["kind"]] if name != CLINICAL_RULE else ""
            size = numbers.ABSENT if row["tp"] is None else numbers.count(decision.total_of(row))
            cases = row["tp"] is not None and row["tp"] + row["fn"]
            share = numbers.percent(row["tp"] / cases if cases else None)
            figures = (
                numbers.threshold(row["threshold"]),
                size,
                share,
                *decision.avoided_and_missed(findings, row),
            )
            body.append([findings.title(name), kind, *figures])
        elif findings.listed(
            "decisions", name, subgroup=subgroup, **({} if name == CLINICAL_RULE else place)
        ):
            left_out.append(findings.title(name))
    text = f"{findings.subgroup(group)}, for each 1,000."
    if groups - {group}:
        text += " Where that would reveal a small count, a row is of all whom it can score."
    if by_policy:
        policy = findings.study["threshold_policy"]
        text += f" Each model is at its own threshold, which aims at a {policy}."
    if len(body) + len(left_out) < len(findings.models) + bool(found[CLINICAL_RULE]):
        text += " A model is left out where it gives no probability."
    header = ["Model", "Kind", "Threshold", "Records", "Sensitivity", *decision.headings(findings)]
    hidden = Text(findings.hidden("; ".join(left_out)), "small")
    return [Text(text), TextTable(header, body, labels=2), *[hidden] * bool(left_out)]


def choice(findings: Findings) -> str:
    """Why the proposed model was proposed, which need not be the live one."""
    proposed, live = findings.study["proposed_model"], findings.live.get("model")
    reason = findings.study["choice_reason"]
    text = f"Proposed: {findings.title(proposed)}. {reason}" if proposed else ""
    if live and live != proposed:
        text += f" A person made “{findings.title(live)}” the live model."
    return text.strip()


def models(findings: Findings, model: str) -> list[Block]:
    """Every model's validated figures, on the same patients where that is possible."""
    group = COMMON if findings.rows("metrics", subgroup=COMMON, metric="auc") else ALL
    found = {name: findings.validated("metrics", name, subgroup=group) for name in findings.models}
    found = {name: rows for name, rows in found.items() if rows}
    ranked = [name for name in found if findings.models[name]["kind"] != "recalibrated"]
    points = [_point(findings.title(name), found[name].first(metric="auc")) for name in ranked]
    body = [
        [findings.title(name), wording.KINDS[findings.models[name]["kind"]], *_figures(rows)]
        for name, rows in found.items()
    ]
    blocks: list[Block] = [Text(text)] if (text := choice(findings)) else []
    if len(points) > 1:
        spec = plain.intervals(points, "Model", _AUC)
        blocks.append(Figure("How well each model ranks", spec, f"{findings.subgroup(group)}."))
    marked = list(found).index(model) if model in found else None
    blocks.append(TextTable(["Model", "Kind", *_FIGURES], body, labels=2, marked=marked))
    if len(ranked) > 1:
        drawn = list(dict.fromkeys([model, *ranked]))[:7]
        blocks += in_pairs(performance.roc_curves(findings, drawn, findings.study["outcome_class"]))
    return blocks + _paired_tests(findings, model)


def _figures(rows: Rows) -> list[str]:
    return [
        performance.records_and_cases(rows[0]),
        *(estimate(rows.first(metric=name), "value", decimal) for name in _METRICS),
    ]


def _point(label: str, auc: Row) -> Row:
    return {"label": label, **numbers.plotted(auc, "value", decimal)}


def _paired_tests(findings: Findings, model: str) -> list[Block]:
    labels = {row["predictor"]: f"{row['label']} alone" for row in findings.rows("predictor_aucs")}
    body = []
    for row in findings.rows("comparisons", outcome_class=findings.study["outcome_class"]):
        if model in (row["model_a"], row["model_b"]) and row["evaluation"] != "apparent":
            own, other = ("a", "b") if row["model_a"] == model else ("b", "a")
            name = row[f"model_{other}"]
            title = (
                findings.title(name)
                if name in findings.models
                else labels.get(name) or findings.label(name)
            )
            aucs = decimal(row[f"auc_{own}"]), decimal(row[f"auc_{other}"])
            body.append([title, *aucs, numbers.p_value(row["p_value"])])
    text = (
        f"Paired {'DeLong ' * (not findings.study['horizon'])}tests on the records that both can "
        "score. A predictor alone has an AUC below 0.5 if high values go with fewer cases."
    )
    header = ["Against", "This model's AUC", "The other's", "p"]
    heading = Heading(f"{findings.title(model)} against each alternative")
    return [heading, TextTable(header, body), Text(text, "small")] if body else []


def subgroups(findings: Findings, model: str) -> list[Block]:
    groups = findings.validated("metrics", model).by("subgroup")
    groups.pop(COMMON, None)
    if len(groups) < 2:
        return _hidden_groups(findings, model) or [Notice("This model has no subgroups to show.")]
    ordered = sorted(groups, key=lambda name: (name != ALL, name))
    aucs = {name: groups[name].first(metric="auc") for name in ordered}
    points = [
        _point(findings.subgroup(n), auc) for n, auc in aucs.items() if auc["value"] is not None
    ]
    overall = aucs.get(ALL, {}).get("value")
    body = [[findings.subgroup(name), *_figures(groups[name])] for name in ordered]
    spec = plain.intervals(points, "Subgroup", _AUC, reference=overall)
    text = "A line that misses the upright one marks a group in which the model ranks differently."
    blocks: list[Block] = [
        Figure("Does it work for everyone?", spec, text),
        TextTable(["Subgroup", *_FIGURES], body),
        *_hidden_groups(findings, model),
    ]
    for evaluation, (title, kind) in _HELD_OUT.items():
        parts = findings.validated("metrics", model, evaluation=evaluation).by("subgroup")
        body = [[findings.subgroup(n), *_figures(rows)] for n, rows in parts.items() if n != ALL]
        hidden = _hidden_groups(findings, model, evaluation=evaluation)
        if body or hidden:
            blocks += [Heading(title), TextTable([kind, *_FIGURES], body), *hidden]
    return blocks + _pooled(findings, model)


def _pooled(findings: Findings, model: str) -> list[Block]:
    body = [
        [
            wording.METRICS[row["metric"]],
            count(row["sites"]),
            estimate(row, "value", decimal),
            numbers.limits(row, "prediction", decimal) or numbers.ABSENT,
        ]
        for row in findings.rows(
            "pooled", model=model, outcome_class=findings.study["outcome_class"]
        )
    ]
    header = ["Figure", "Sites", "At an average site", "Expect at a new site"]
    heading = Heading("Pooled over the sites", aside="random effects, with 95% intervals")
    return [heading, TextTable(header, body)] if body else []


def _hidden_groups(findings: Findings, model: str, **equal: str) -> list[Block]:
    shown = [COMMON, *findings.validated("metrics", model, **equal).distinct("subgroup")]
    listed = findings.listed("metrics", model, **equal).distinct("subgroup")
    names = "; ".join(findings.subgroup(name) for name in sorted(listed) if name not in shown)
    return [Text(findings.hidden(names), "small")] if names else []
