"""A study's report, in the order of the TRIPOD+AI checklist (Collins et al., BMJ 2024)."""

from datetime import date

from oncomart import __version__
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Heading,
    Notice,
    Points,
    StudyCard,
    Text,
    TextTable,
    Tiles,
    facts,
)
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Row
from oncomart.presentation.trust import Reason
from oncomart.presentation.views import (
    decision,
    equation,
    model,
    overview,
    participants,
    performance,
    screening,
    side_by_side,
)
from oncomart.presentation.views.ratios import ratios
from oncomart.studies.results.result_tables import ALL

Section = dict[str, list[Block]]  # by the number and name of the checklist's item
_PENALTY = "Unless the study fixes its strength, it is chosen again inside every resample"


def items(reading: Reading, findings: Findings) -> list[Block]:
    name = str(findings.headline)
    is_published = findings.models[name]["kind"] == "published"
    work = "External validation" if is_published else "Development and validation"
    blocks: list[Block] = [
        Heading(findings.study["title"], 1),
        Text(f"{work} of a prediction model (TRIPOD+AI item 1)", "lead"),
        overview.freshness(reading),
    ]
    if reading.synthetic or findings.study["synthetic"]:
        blocks.append(Notice(wording.SYNTHETIC, "care", "Synthetic data."))
    if findings.limit:
        blocks.append(Text(wording.small_cells(findings.limit), "small"))
    sections: dict[str, Section] = {
        "Summary": _summary(reading, findings),
        "Introduction": _introduction(findings, work),
        "Methods": _data(reading, findings, name) | _analysis(findings, name),
        "Openness": {
            "18 Open science": [
                *_reproduction(reading, findings, name),
                _by_hand(
                    "funding, conflicts of interest, protocol, registration, and access to "
                    "data and code"
                ),
            ],
            "19 Patient and public involvement": [_by_hand("how patients or the public took part")],
        },
        "Results": _results(findings, name),
        "Discussion": _discussion(reading, findings, name),
    }
    for section, items in sections.items():
        blocks.append(Heading(section, 2))
        for item, content in items.items():
            number, _, heading = item.partition(" ")
            blocks.append(Heading(heading, aside=f"item {number}"))
            blocks += [
                Heading(b.text, 4, b.aside) if isinstance(b, Heading) else b for b in content
            ]
    return blocks


def _by_hand(what: str) -> Notice:
    return Notice(f"{what}.", "care", "For the authors to supply:")


def _summary(reading: Reading, findings: Findings) -> Section:
    card = overview.study_card(reading, findings.name)
    title = findings.title(str(findings.headline))
    findings_only = [block for block in card.blocks if not isinstance(block, Tiles)]
    return {"2 Abstract": [StudyCard(title, card.verdict, card.tone, findings_only)]}


def _reproduction(reading: Reading, findings: Findings, name: str) -> list[Block]:
    """The one place where code names appear."""
    study = findings.study
    inputs = findings.rows("inputs", model=name)
    lines = [
        f"oncomart report {findings.name}",
        f"table:  marts.{study['source_table']}",
        f"model:  {findings.name}/{name}, {study['version']}",
        f"inputs: {', '.join(inputs.distinct('name'))}",
    ]
    text = f"To reproduce it, run oncomart {__version__} on release {reading.id}:"
    return [Heading("Reproducing this report"), Text(text), Text("\n".join(lines), "code")]


def _introduction(findings: Findings, work: str) -> Section:
    published = len(findings.rows("models", kind="published"))
    aim = f"{work} of a model of this outcome: {wording.outcome(findings.study)}."
    aim += f" {published} published equations are validated on the same cohort." * (published > 1)
    return {
        "3 Background": [
            Text(findings.study["description"]),
            _by_hand(
                "the place in the care pathway, intended users, and known health inequalities"
            ),
        ],
        "4 Objectives": [Text(aim)],
    }


def _data(reading: Reading, findings: Findings, name: str) -> Section:
    study = findings.study
    files = [
        [wording.words(source), numbers.count(len(own))]
        + [numbers.day(end(own.distinct("loaded_at"))) for end in (min, max)]
        for source, own in reading.files_of(findings.name).by("source").items()
    ]
    newest = reading.newest_record(findings.name)
    dates = {
        "Outcomes as of": numbers.day(date.fromisoformat(study["as_of"])),
        "Newest record": f"{newest:%B %Y}" if newest else None,
    }
    steps = [step["label"] for step in findings.rows("attrition")[1:]]
    assumed: list[Reason] = [
        ("care", note["message"]) for note in findings.rows("notes", kind="assumption")
    ]
    checks = findings.rows("checks", model=name, check_name="events")
    return {
        "5 Data": [
            TextTable(["Source", "Files", "First loaded", "Last loaded"], files),
            facts(dates),
            _by_hand("why these data were chosen, whom they represent, and the dates of accrual"),
        ],
        "6 Participants": [
            Text(f"Records had to meet each of these: {'; '.join(steps) or 'no condition'}."),
            _by_hand("the setting, the centres, and any treatment received"),
        ],
        "7 Data preparation": [
            Text(
                "Each row was checked against its source's contract. Rows that failed were set "
                "aside, and a later row with the same key replaced an earlier one."
            ),
            Points(assumed),
        ],
        "8 Outcome": [
            Text(_outcome(study)),
            _by_hand("how and by whom the outcome was assessed, and whether they were blinded"),
        ],
        "9 Predictors": [
            model.inputs(findings, name),
            _by_hand("why these predictors were chosen, and how and when they were measured"),
        ],
        "10 Sample size": [_sample_size(check) for check in checks],
        "11 Missing data": [
            Text(
                "Item 9 says what happens when each input is missing, and item 20 how often it "
                "was. Imputation is learned again inside every fold and resample."
            )
        ],
    }


def _sample_size(check: Row) -> Text:
    size = "large enough" if check["passed"] else "too small"
    text = f"All eligible records were used. By Riley's criteria the cohort is {size}."
    return Text(f"{text} {check['message']}")


def _outcome(study: Row) -> str:
    if not study["horizon_label"]:
        return f"{study['outcome_label']}. Records with no known outcome were not used."
    text = f"{wording.outcome(study)}. Follow-up is cut there, and those who left before it count "
    text += "for as long as they were followed."
    if competing := study["competing_label"]:
        text += f" “{competing}” competes with it, and each has its own Cox model."
    return text


def _analysis(findings: Findings, name: str) -> Section:
    study = findings.study
    used = findings.rows("metrics", model=name).distinct("evaluation")
    judged_by = findings.models[name]["validated_by"]
    later = study["temporal_from"] if "temporal" in used else None
    balance = "Classes were not rebalanced."
    if study["prevalence"]:
        balance = (
            "Probabilities are corrected to a prevalence of "
            f"{numbers.threshold(study['prevalence'])}."
        )
    elif study["enriched"]:
        balance = (
            "The cohort is enriched with cases and no prevalence is stated, so none are offered."
        )
    ranking = "AUC with DeLong's interval"
    if study["horizon_label"]:
        ranking = "Harrell's and Uno's C, and, at the horizon and allowing for censoring, AUC"
    methods = {
        "Models compared": "; ".join(map(findings.title, findings.models)),
        "Judged by": "; ".join(t for e, t in wording.EVALUATIONS.items() if e in used),
        "Measures": f"{ranking}, Brier score, calibration, net benefit",
        "Penalty": findings.models[name]["penalty"] and _PENALTY,
        "Choice of model": side_by_side.choice(findings),
    }
    return {
        "12 Analytical methods": [facts(methods)],
        "13 Class imbalance": [Text(balance)],
        "14 Fairness": [
            Text(
                "Item 23 gives the figures in each subgroup that the study names and that is "
                "large enough."
            ),
            _by_hand("any step taken to make the model fair"),
        ],
        "15 Model output": [
            Text(
                f"{wording.probability_title(study)}: a probability of the outcome. "
                + "No threshold is stated." * (not study["threshold_policy"])
            ),
            *decision.aim(findings, name),
        ],
        "16 Training and evaluation": [
            Text(wording.HOW_VALIDATED[judged_by]),
            facts({"Later patients are those from": later}),
        ],
        "17 Ethical approval": [
            _by_hand("the committee that approved the study, and consent or its waiver")
        ],
    }


def _results(findings: Findings, name: str) -> Section:
    judged = performance.accuracy(findings, name, findings.study["outcome_class"])
    if ALL in decision.subgroups_to_choose(findings, name):
        _, threshold = decision.thresholds_to_choose(findings, name)
        followed = decision.consequences(findings, name, ALL, threshold)
        judged += [Heading("The decision"), *(block for block in followed if block not in judged)]
        judged += side_by_side.at_threshold(findings, name, ALL, threshold)
        judged += decision.net_benefit(findings, name, ALL)
    if findings.rows("screening"):
        judged += screening.rules(findings, name)
    judged += [Heading("Subgroups"), *side_by_side.subgroups(findings, name)]
    judged += [Heading("All models"), *side_by_side.models(findings, name), *_classes(findings)]
    updated = findings.rows("models", kind="recalibrated")
    return {
        "20 Participants": participants.cohort(findings),
        "21 Model development": [
            model.specification(findings, name),
            *model.fitting(findings, name),
        ],
        "22 Model specification": [
            *model.factors(findings, name),
            *equation.equation(findings, name),
            *_other_regressions(findings, name),
        ],
        "23 Model performance": judged,
        "24 Model updating": [
            Text(
                "Published equations were recalibrated here, and item 23 gives their figures."
                if updated
                else "No published equation was updated."
            )
        ],
    }


def _other_regressions(findings: Findings, name: str) -> list[Block]:
    blocks: list[Block] = []
    for other in findings.rows("models", kind="local").distinct("model"):
        if other != name and (own := ratios(findings, other)):
            blocks += [Heading(f"For comparison: {findings.title(other)}"), *own]
    return blocks


def _classes(findings: Findings) -> list[Block]:
    """How the models of more than two classes do on the classes that the study is not about."""
    blocks: list[Block] = []
    for name in findings.rows("models", kind="local").distinct("model"):
        for outcome in performance.classes_to_choose(findings, name)[1:]:
            title = f"{findings.title(name)}: {findings.class_label(outcome)} against the rest"
            blocks += [Heading(title), *performance.accuracy(findings, name, outcome)]
    return blocks


def _discussion(reading: Reading, findings: Findings, name: str) -> Section:
    doubts = [r for r in reading.verdict(findings.name).reasons if r[0] in ("care", "stop")]
    said = " ".join(text for _, text in doubts)
    doubts += [remark for remark in model.remarks(findings, name) if remark[1] not in said]
    limit = (
        "Only records with a known outcome were studied. If patients were examined because they "
        "seemed at risk, the figures may not hold for others."
    )
    if findings.study["horizon_label"]:
        limit = "The figures assume that leaving follow-up early says nothing about the outcome."
    return {
        "25 Interpretation": [_by_hand("what the results mean beside earlier studies")],
        "26 Limitations": [
            Points([("plain", limit), *doubts]),
            _by_hand("other limitations"),
        ],
        "27 Use in current care": [
            Text(
                "The model gives no answer outside the ranges in item 9, and flags nobody until a "
                f"person promotes it. {wording.INTENDED_USE}"
            ),
            _by_hand("the training that users need, and the next steps"),
        ],
    }
