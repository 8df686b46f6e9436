"""Who was studied: attrition, Table 1, missing values and detection rates."""

from oncomart.presentation import numbers
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Text, TextTable
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, measure, percent
from oncomart.presentation.rows import Row
from oncomart.studies.results.result_tables import ALL

_TESTS = {"t": "t\xa0test", "anova": "ANOVA", "chi_square": "χ²"}


def cohort(findings: Findings) -> list[Block]:
    return [*attrition(findings), *table_one(findings), *detection_rates(findings)]


def attrition(findings: Findings) -> list[Block]:
    body, before = [], None
    for step in findings.rows("attrition"):
        lost = None if None in (before, step["n"]) else before - step["n"]
        body.append([step["label"], count(step["n"]), count(lost), count(step["events"])])
        before = before if step["n"] is None else step["n"]
    header = ["Step", "Remaining", "Removed since the last count", "With the outcome"]
    blocks: list[Block] = [
        Heading("Who is included"),
        TextTable(header, body, marked=len(body) - 1),
    ]
    if findings.rows("attrition", events=None):
        text = findings.hidden("steps that remove only a few, or few with the outcome")
        blocks.append(Text(f"{text} They are counted with the next step.", "small"))
    biased = findings.rows("notes", kind="outcome_dependent_exclusion", model=None)
    return [*blocks, *(Notice(note["message"], "care") for note in biased)] * bool(body)


def table_one(findings: Findings) -> list[Block]:
    rows, tests = findings.rows("descriptives"), findings.rows("descriptive_tests")
    classes = sorted(rows.distinct("outcome_class"), key=lambda name: name != ALL)
    body, absent = [], []
    for variable, own in rows.by("variable").items():
        label = own[0]["label"] + (f", {own[0]['unit']}" if own[0]["unit"] else "")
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
    width = len(classes) + 1 + bool(tests)
    blocks: list[Block] = [
        Heading("What they are like", aside="Table 1, with missing values"),
        TextTable(
            ["", *map(findings.class_label, classes), "p"][:width], [r[:width] for r in body]
        ),
    ]
    if absent:
        blocks.append(Text(f"Never recorded: {', '.join(absent)}.", "small"))
    if names := "; ".join(rows.where(n=None).distinct("label")):
        blocks.append(Text(findings.hidden(f"some cells of {names}"), "small"))
    return blocks if rows else []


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


def detection_rates(findings: Findings) -> list[Block]:
    rows = findings.rows("detection_rates")
    points = [
        {"label": _present(row["combination"]), **numbers.plotted(row, "rate", percent)}
        for row in rows.having("rate")
    ]
    if not points:
        text = findings.hidden("detection rates by combination of findings")
        return [Text(text, "small")] * bool(rows)
    body = [
        [
            _present(row["combination"]),
            count(row["n"]),
            count(row["events"]),
            numbers.estimate(row, "rate", percent),
        ]
        for row in rows
    ]
    x = axis("x", "Share with the outcome", "~%", domain=[0, 1])
    spec = plain.intervals(points, "Findings present", x)
    return [
        Figure("Detection rate by combination of findings", spec),
        TextTable(["Findings present", "Records", "With the outcome", "Rate"], body),
    ]


def _present(combination: str) -> str:
    findings = [part.rpartition(": ") for part in combination.split("; ")]
    present = [
        label if value in ("yes", "true") else f"{label}: {value}"
        for label, _, value in findings
        if value not in ("no", "false")
    ]
    return " + ".join(present) or "None of them"
