"""Screening rules for a serial marker, compared at equal specificity."""

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, trust, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, estimate, percent
from oncomart.presentation.rows import Row, Rows

RECONSTRUCTION = (
    "The four-condition rule is a reconstruction from a damaged copy of Xu et al. (2012), and may "
    "differ from the published rule."
)
_COUNTED = (
    "Sensitivity, specificity and PPV count tests, and cancers found count people. Lead time runs "
    "from the first of a person's unbroken positive tests to diagnosis. The 95% intervals allow "
    "for repeated tests of one person."
)
_CUTOFF = "single_cutoff"


def rules(findings: Findings, model: str) -> ui.Blocks:
    for _, text in trust.velocity(findings):
        yield ui.Notice(text, "care")
    if not (rows := findings.rows("screening", model=model)):
        yield ui.Notice("The rules are not compared for this model here.")
        return
    if rows.where(is_reconstruction=True):
        yield ui.Notice(RECONSTRUCTION)
    settings = findings.rows("screening_settings", model=model)[0]
    target, cutoff = numbers.threshold(settings["specificity"]), settings["marker_cutoff"]
    titles = {
        "target specificity": f"At a specificity of {target}",
        "specificity of the fixed cut-off": f"At the specificity of today's cut-off of {cutoff:g}",
    }
    for setting, own in rows.by("setting").items():
        view = {"model": model, "setting": setting}
        yield ui.Heading(titles.get(setting, wording.sentence(setting)))
        yield from _paired(findings, own, findings.rows("screening_pairs", **view))
        yield from _compared(own)
        yield from ui.small(findings.hidden(*own.where(tp=None).distinct("label")))
        yield _stages(findings, own, findings.rows("screening_stages", **view))
    yield ui.Text(_COUNTED, "small")


def _paired(findings: Findings, rules: Rows, pairs: Rows) -> ui.Blocks:
    """Each rule against a single cut-off, on the same people."""
    points: list[ui.Reason] = []
    pairs = Rows(pair for pair in pairs if _CUTOFF in (pair["rule_a"], pair["rule_b"]))
    for pair in pairs:
        alone = {pair["rule_a"]: pair["only_a"], pair["rule_b"]: pair["only_b"]}
        (rule,) = alone.keys() - {_CUTOFF}
        finding = {
            rule: "finds more cancers than a single cut-off",
            _CUTOFF: "finds fewer cancers than a single cut-off",
            None: "differs from a single cut-off by no more than chance explains",
        }[pair["better_rule"]]
        text = f"{rules.first(rule=rule)['label']} {finding}"
        if alone[rule] is not None:
            text += f": {count(alone[rule])} cancer{'s' * (alone[rule] != 1)} against "
            text += f"{count(alone[_CUTOFF])} were found by one rule alone, "
            text += f"McNemar {numbers.p_is(1 if pair['p_value'] is None else pair['p_value'])}"
        points.append(("good" if pair["better_rule"] == rule else "plain", f"{text}."))
    yield ui.Points(points)
    if pairs.where(only_a=None):
        hidden = findings.hidden("how many cancers each rule found alone, and McNemar's p")
        yield ui.Text(hidden, "small")


def _compared(rows: Rows) -> ui.Blocks:
    points, body = Rows(), []
    for row in rows:
        points.append({"label": row["label"], **numbers.plotted(row, "sensitivity", percent)})
        shares = (estimate(row, name, percent) for name in ("sensitivity", "specificity", "ppv"))
        body.append([row["label"], *shares, _found(row), estimate(row, "lead_time_days", count)])
    if shown := points.having("x"):
        spec = plain.intervals(shown, "Rule", axis("x", "Sensitivity", "~%", domain=[0, 1]))
        yield ui.Figure("Share of cancers that each rule detects", spec)
    header = ["Rule", "Sensitivity", "Specificity", "PPV", "Cancers found", "Lead time, days"]
    yield ui.TextTable(header, body)
    for reason, own in rows.having("reason").by("reason").items():
        text = reason.partition("; npv")[0].replace("ppv:", "There is no PPV, as")
        named = "" if len(own) == len(rows) else f"{', '.join(own.distinct('label'))}: "
        yield ui.Text(named + text, "small")


def _stages(findings: Findings, rules: Rows, stages: Rows) -> ui.TextTable:
    names = sorted(stages.distinct("stage"))
    body = [
        [rule["label"], *(_found(stages.first(rule=rule["rule"], stage=name)) for name in names)]
        for rule in rules
        if stages.where(rule=rule["rule"])
    ]
    return ui.TextTable(["Cancers found", *map(findings.grade, names)], body)


def _found(row: Row) -> str:
    if row.get("cancers") is None:
        return numbers.ABSENT
    found = f"{count(row['cancers_found'])} of {count(row['cancers'])}"
    return f"{found}: {estimate(row, 'share_found', percent)}" if "share_found" in row else found
