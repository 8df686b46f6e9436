"""Screening rules for a serial marker, compared at equal specificity."""

from oncomart.presentation import numbers, trust, wording
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Points, Text, TextTable
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, estimate, percent
from oncomart.presentation.rows import Row, Rows

RECONSTRUCTION = (
    "The four-condition rule is a reconstruction from a damaged copy of Xu et al. (2012), and may "
    "differ from the published rule."
)
_CUTOFF = "single_cutoff"


def rules(findings: Findings, model: str) -> list[Block]:
    rows, settings = (findings.rows(t, model=model) for t in ("screening", "screening_settings"))
    blocks: list[Block] = [Notice(text, "care") for _, text in trust.velocity(findings)]
    if not rows:
        return [*blocks, Notice("The rules are not compared for this model here.")]
    if rows.where(is_reconstruction=True):
        blocks.append(Notice(RECONSTRUCTION))
    titles = {
        "target specificity": (
            f"At a specificity of {numbers.threshold(settings[0]['specificity'])}"
        ),
        "specificity of the fixed cut-off": (
            f"At the specificity of today's cut-off of {settings[0]['marker_cutoff']:g}"
        ),
    }
    for setting, own in rows.by("setting").items():
        blocks.append(Heading(titles.get(setting, wording.sentence(setting))))
        view = {"model": model, "setting": setting}
        blocks += _paired(findings, own, findings.rows("screening_pairs", **view))
        blocks += _compared(own)
        if names := "; ".join(own.where(tp=None).distinct("label")):
            blocks.append(Text(findings.hidden(names), "small"))
        blocks += _stages(findings, own, findings.rows("screening_stages", **view))
    text = (
        "Sensitivity, specificity and PPV count tests, and cancers found count people. Lead time "
        "runs from the first of a person's unbroken positive tests to diagnosis. The 95% "
        "intervals allow for repeated tests of one person."
    )
    return [*blocks, Text(text, "small")]


def _paired(findings: Findings, rules: Rows, pairs: Rows) -> list[Block]:
    """Each rule against a single cut-off, on the same people."""
    points: list[trust.Reason] = []
    is_hidden = False
    for pair in pairs:
        alone = {pair["rule_a"]: pair["only_a"], pair["rule_b"]: pair["only_b"]}
        if _CUTOFF not in alone:
            continue
        (rule,) = alone.keys() - {_CUTOFF}
        finding = {
            rule: "finds more cancers than a single cut-off",
            _CUTOFF: "finds fewer cancers than a single cut-off",
            None: "differs from a single cut-off by no more than chance explains",
        }[pair["better_rule"]]
        text = f"{rules.first(rule=rule)['label']} {finding}"
        if alone[rule] is None:
            is_hidden = True
        else:
            text += f": {count(alone[rule])} cancer{'s' * (alone[rule] != 1)} against "
            text += f"{count(alone[_CUTOFF])} were found by one rule alone, "
            text += f"McNemar {numbers.p_is(pair['p_value'] or 1)}"
        points.append(("good" if pair["better_rule"] == rule else "plain", f"{text}."))
    hidden = findings.hidden("how many cancers each rule found alone, and McNemar's p")
    return [Points(points), *[Text(hidden, "small")] * is_hidden] if points else []


def _compared(rows: Rows) -> list[Block]:
    points = [
        {"label": row["label"], **numbers.plotted(row, "sensitivity", percent)}
        for row in rows.having("sensitivity")
    ]
    body = [
        [
            row["label"],
            *(estimate(row, name, percent) for name in ("sensitivity", "specificity", "ppv")),
            _found(row),
            estimate(row, "lead_time_days", count),
        ]
        for row in rows
    ]
    header = ["Rule", "Sensitivity", "Specificity", "PPV", "Cancers found", "Lead time, days"]
    blocks: list[Block] = [TextTable(header, body)]
    if points:
        spec = plain.intervals(points, "Rule", axis("x", "Sensitivity", "~%", domain=[0, 1]))
        blocks.insert(0, Figure("Share of cancers that each rule detects", spec))
    for reason, own in rows.having("reason").by("reason").items():
        text = reason.partition("; npv")[0].replace("ppv:", "There is no PPV, as")
        named = "" if len(own) == len(rows) else f"{', '.join(own.distinct('label'))}: "
        blocks.append(Text(named + text, "small"))
    return blocks


def _stages(findings: Findings, rules: Rows, stages: Rows) -> list[Block]:
    names = sorted(stages.distinct("stage"))
    body = [
        [rule["label"], *(_found(stages.first(rule=rule["rule"], stage=name)) for name in names)]
        for rule in rules
        if stages.where(rule=rule["rule"])
    ]
    return [TextTable(["Cancers found", *(wording.grade(findings.study, n) for n in names)], body)]


def _found(row: Row) -> str:
    if row.get("cancers") is None:
        return numbers.ABSENT
    found = f"{count(row['cancers_found'])} of {count(row['cancers'])}"
    return f"{found}: {estimate(row, 'share_found', percent)}" if "share_found" in row else found
