"""Who was studied: attrition, Table 1, missing values and detection rates."""

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, measure, percent
from oncomart.presentation.rows import Row, Rows
from oncomart.studies.results.result_tables import ALL

_TESTS = {"t": "t\xa0test", "anova": "ANOVA", "chi_square": "χ²"}


def cohort(findings: Findings) -> ui.Blocks:
    if steps := findings.rows("attrition"):
        yield from _attrition(findings, steps)
    if rows := findings.rows("descriptives"):
        yield from _table_one(findings, rows)
    if rates := findings.rows("detection_rates"):
        yield from _detection_rates(findings, rates)


def _attrition(findings: Findings, steps: Rows) -> ui.Blocks:
    body, before = [], None
    for step in steps:
        lost = None if None in (before, step["n"]) else before - step["n"]
        body.append([step["label"], count(step["n"]), count(lost), count(step["events"])])
        before = before if step["n"] is None else step["n"]
    header = ["Step", "Remaining", "Removed since the last count", "With the outcome"]
    yield from ui.section("Who is included", ui.TextTable(header, body, marked=len(body) - 1))
    if steps.where(events=None):
        text = findings.hidden("steps that remove only a few, or few with the outcome")
        yield ui.Text(f"{text} They are counted with the next step.", "small")
    for note in findings.rows("notes", kind="outcome_dependent_exclusion", model=None):
        yield ui.Notice(note["message"], "care")


def _table_one(findings: Findings, rows: Rows) -> ui.Blocks:
    tests = findings.rows("descriptive_tests")
    classes = sorted(rows.distinct("outcome_class"), key=lambda name: name != ALL)
    body, absent = [], []
    for variable, own in rows.by("variable").items():
        label = wording.with_unit(own[0]["label"], own[0]["unit"])
        if all(row["n"] == 0 for row in own):
            absent.append(own[0]["label"])
            continue
        tested = "; ".join(
            f"{numbers.p_value(test['p_value'])}\xa0({_TESTS[test['test']]})"
            for test in tests.where(variable=variable).having("p_value")
        )
        for level, cells in own.by("level").items():
            texts = [_cell(cells.first(outcome_class=name)) for name in classes]
            if level is None:
                means = [_mean(cells.first(outcome_class=name)) for name in classes]
                body.append([f"{label}: median (quartiles)", *texts, ""])
                body.append([f"{label}: mean (SD)", *means, tested])
            elif level != "no" or len(own.distinct("level")) != 2:
                name = label if level == "yes" else f"{label}: {level}"
                body.append([name, *texts, tested])
                tested = ""
        missing = [own.first(outcome_class=name)["missing"] for name in classes]
        if set(missing) != {0}:
            body.append([f"{own[0]['label']}: not recorded", *map(count, missing), ""])
    header = ["", *map(findings.class_label, classes), *(["p"] if tests else [])]
    yield ui.Heading("What they are like", aside="Table 1, with missing values")
    yield ui.TextTable(header, [row[: len(header)] for row in body])
    if absent:
        yield ui.Text(f"Never recorded: {', '.join(absent)}.", "small")
    if names := "; ".join(rows.where(n=None).distinct("label")):
        yield ui.Text(findings.hidden(f"some cells of {names}"), "small")


def _cell(row: Row) -> str:
    if row["level"] is not None:
        return count(row["n"]) + ("" if row["share"] is None else f" ({percent(row['share'])})")
    if row["median"] is None:
        return numbers.ABSENT
    return f"{measure(row['median'])} ({measure(row['q1'])}\xa0to\xa0{measure(row['q3'])})"


def _mean(row: Row) -> str:
    if row["mean"] is None:
        return numbers.ABSENT
    return f"{measure(row['mean'])} ({measure(row['sd'])})"


def _detection_rates(findings: Findings, rows: Rows) -> list[ui.Block]:
    if not rows.having("rate"):
        return ui.small(findings.hidden("detection rates by combination of findings"))
    points, body = Rows(), []
    for row in rows:
        label, rate = _present(row["combination"]), numbers.plotted(row, "rate", percent)
        points.append(rate | {"label": label})
        body.append([label, count(row["n"]), count(row["events"]), rate["tip"]])
    x = axis("x", "Share with the outcome", "~%", domain=[0, 1])
    spec = plain.intervals(points.having("x"), "Findings present", x)
    table = ui.TextTable(["Findings present", "Records", "With the outcome", "Rate"], body)
    return [ui.Figure("Detection rate by combination of findings", spec), table]


def _present(combination: str) -> str:
    findings = [part.rpartition(": ") for part in combination.split("; ")]
    present = [
        label if value in ("yes", "true") else f"{label}: {value}"
        for label, _, value in findings
        if value not in ("no", "false")
    ]
    return " + ".join(present) or "None of them"
