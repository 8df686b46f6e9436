"""A study's report, in the order of the TRIPOD+AI checklist (Collins et al., BMJ 2024)."""

from dataclasses import replace
from datetime import date

from oncomart import __version__
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.views import decision, model, overview, performance, side_by_side
from oncomart.presentation.views.equation import equation
from oncomart.presentation.views.participants import cohort
from oncomart.presentation.views.ratios import ratios
from oncomart.presentation.views.screening import rules
from oncomart.studies.results.result_tables import ALL

Section = dict[str, list[ui.Block]]  # by the number and name of the checklist's item

# What only a person can supply, by the item's number.
_FOR_THE_AUTHORS = {
    3: "the place in the care pathway, intended users, and known health inequalities",
    5: "why these data were chosen, whom they represent, and the dates of accrual",
    6: "the setting, the centres, and any treatment received",
    8: "how and by whom the outcome was assessed, and whether they were blinded",
    9: "why these predictors were chosen, and how and when they were measured",
    14: "any step taken to make the model fair",
    17: "the committee that approved the study, and consent or its waiver",
    18: "funding, conflicts of interest, protocol, registration, and access to data and code",
    19: "how patients or the public took part",
    25: "what the results mean beside earlier studies",
    26: "other limitations",
    27: "the training that users need, and the next steps",
}
_PREPARATION = (
    "Each row was checked against its source's contract. Rows that failed were set aside, and a "
    "later row with the same key replaced an earlier one."
)
_MISSING = (
    "Item 9 says what happens when each input is missing, and item 20 how often it was. "
    "Imputation is learned again inside every fold and resample."
)
_PENALTY = "Unless the study fixes its strength, it is chosen again inside every resample"
_FAIR = "Item 23 gives the figures in each subgroup that the study names and that is large enough."


def items(reading: Reading, findings: Findings) -> ui.Blocks:
    name = findings.headline
    is_published = findings.models[name]["kind"] == "published"
    work = "External validation" if is_published else "Development and validation"
    yield ui.Heading(findings.study["title"], 1)
    yield ui.Text(f"{work} of a prediction model (TRIPOD+AI item 1)", "lead")
    yield overview.freshness(reading)
    if reading.synthetic or findings.study["synthetic"]:
        yield wording.SYNTHETIC
    if findings.limit:
        yield ui.Text(wording.small_cells(findings.limit), "small")
    sections = {
        "Summary": _summary(reading, findings),
        "Introduction": _introduction(findings, work),
        "Methods": _data(reading, findings, name) | _analysis(findings, name),
        "Openness": _openness(reading, findings, name),
        "Results": _results(findings, name),
        "Discussion": _discussion(reading, findings, name),
    }
    for title, own in sections.items():
        yield ui.Heading(title, 2)
        for item, content in own.items():
            number, _, heading = item.partition(" ")
            yield ui.Heading(heading, aside=f"item {number}")
            yield from (replace(b, level=4) if isinstance(b, ui.Heading) else b for b in content)
            if wanted := _FOR_THE_AUTHORS.get(int(number)):
                yield ui.Notice(f"{wanted}.", "care", "For the authors to supply:")


def _summary(reading: Reading, findings: Findings) -> Section:
    card = overview.study_card(reading, findings.name)
    told = [block for block in card.blocks if not isinstance(block, ui.Tiles)]
    return {"2 Abstract": [replace(card, title=findings.title(findings.headline), blocks=told)]}


def _introduction(findings: Findings, work: str) -> Section:
    aim = f"{work} of a model of this outcome: {findings.outcome}."
    if (published := len(findings.rows("models", kind="published"))) > 1:
        aim += f" {published} published equations are validated on the same cohort."
    return {
        "3 Background": [ui.Text(findings.study["description"])],
        "4 Objectives": [ui.Text(aim)],
    }


def _data(reading: Reading, findings: Findings, name: str) -> Section:
    files = [
        [wording.words(source), numbers.count(len(own))]
        + [numbers.day(end(own.distinct("loaded_at"))) for end in (min, max)]
        for source, own in reading.files_of(findings.name).by("source").items()
    ]
    newest = reading.newest_record(findings.name)
    dates = {
        "Outcomes as of": numbers.day(date.fromisoformat(findings.study["as_of"])),
        "Newest record": f"{newest:%B %Y}" if newest else None,
    }
    steps = "; ".join(step["label"] for step in findings.rows("attrition")[1:])
    assumed = ui.Points([("care", n["message"]) for n in findings.rows("notes", kind="assumption")])
    checks = findings.rows("checks", model=name, check_name="events")
    return {
        "5 Data": [
            ui.TextTable(["Source", "Files", "First loaded", "Last loaded"], files),
            ui.Facts(dates),
        ],
        "6 Participants": [
            ui.Text(f"Records had to meet each of these: {steps or 'no condition'}.")
        ],
        "7 Data preparation": [ui.Text(_PREPARATION), assumed],
        "8 Outcome": [ui.Text(_outcome(findings))],
        "9 Predictors": [model.inputs(findings, name)],
        "10 Sample size": [_sample_size(check["passed"], check["message"]) for check in checks],
        "11 Missing data": [ui.Text(_MISSING)],
    }


def _sample_size(passed: bool, why: str) -> ui.Text:
    size = "large enough" if passed else "too small"
    return ui.Text(
        f"All eligible records were used. By Riley's criteria the cohort is {size}. {why}"
    )


def _outcome(findings: Findings) -> str:
    if not findings.horizon:
        return f"{findings.outcome}. Records with no known outcome were not used."
    text = f"{findings.outcome}. Follow-up is cut there, and those who left before it count "
    text += "for as long as they were followed."
    if competing := findings.study["competing_label"]:
        text += f" “{competing}” competes with it, and each has its own Cox model."
    return text


def _analysis(findings: Findings, name: str) -> Section:
    study, used = findings.study, findings.rows("metrics", model=name).distinct("evaluation")
    later = {"Later patients are those from": study["temporal_from"]} if "temporal" in used else {}
    balance = "Classes were not rebalanced."
    if share := study["prevalence"]:
        balance = f"Probabilities are corrected to a prevalence of {numbers.threshold(share)}."
    elif study["enriched"]:
        balance = "The cohort is enriched with cases and no prevalence is stated, "
        balance += "so none are offered."
    ranking = "AUC with DeLong's interval"
    if findings.horizon:
        ranking = "Harrell's and Uno's C, and, at the horizon and allowing for censoring, AUC"
    methods = {
        "Models compared": "; ".join(map(findings.title, findings.models)),
        "Judged by": "; ".join(t for e, t in wording.EVALUATIONS.items() if e in used),
        "Measures": f"{ranking}, Brier score, calibration, net benefit",
        "Penalty": findings.models[name]["penalty"] and _PENALTY,
        "Choice of model": side_by_side.choice(findings),
    }
    output = f"{findings.output_title}: a probability of the outcome."
    output += "" if study["threshold_policy"] else " No threshold is stated."
    how = wording.HOW_VALIDATED[findings.evaluation(name)]
    return {
        "12 Analytical methods": [ui.Facts(methods)],
        "13 Class imbalance": [ui.Text(balance)],
        "14 Fairness": [ui.Text(_FAIR)],
        "15 Model output": [ui.Text(output), *decision.aim(findings, name)],
        "16 Training and evaluation": [ui.Text(how), ui.Facts(later)],
        "17 Ethical approval": [],
    }


def _openness(reading: Reading, findings: Findings, name: str) -> Section:
    """The one place where code names appear."""
    code = (
        f"oncomart report {findings.name}\n"
        f"table:  marts.{findings.study['source_table']}\n"
        f"model:  {findings.name}/{name}, {findings.study['version']}\n"
        f"inputs: {', '.join(findings.rows('inputs', model=name).distinct('name'))}"
    )
    text = f"To reproduce it, run oncomart {__version__} on release {reading.id}:"
    return {
        "18 Open science": [
            ui.Heading("Reproducing this report"),
            ui.Text(text),
            ui.Text(code, "code"),
        ],
        "19 Patient and public involvement": [],
    }


def _results(findings: Findings, name: str) -> Section:
    specified = [*model.factors(findings, name), *equation(findings, name)]
    judged = performance.accuracy(findings, name, findings.outcome_class)
    if ALL in decision.subgroups_to_choose(findings, name):
        _, threshold = decision.thresholds_to_choose(findings, name)
        followed = decision.consequences(findings, name, ALL, threshold)
        judged += [ui.Heading("The decision"), *(new for new in followed if new not in judged)]
        judged += side_by_side.at_threshold(findings, name, ALL, threshold)
        judged += decision.net_benefit(findings, name, ALL)
    if findings.rows("screening"):
        judged += rules(findings, name)
    judged += [ui.Heading("Subgroups"), *side_by_side.subgroups(findings, name)]
    judged += [ui.Heading("All models"), *side_by_side.models(findings, name)]
    for local in findings.rows("models", kind="local").distinct("model"):
        if local != name and (own := [*ratios(findings, local)]):
            specified += [ui.Heading(f"For comparison: {findings.title(local)}"), *own]
        # A model of more than two classes, on those that the study is not about.
        for outcome in performance.classes_to_choose(findings, local)[1:]:
            title = f"{findings.title(local)}: {findings.class_label(outcome)} against the rest"
            judged += [ui.Heading(title), *performance.accuracy(findings, local, outcome)]
    updated = "No published equation was updated."
    if findings.rows("models", kind="recalibrated"):
        updated = "Published equations were recalibrated here, and item 23 gives their figures."
    fitted = [model.specification(findings, name), *model.fitting(findings, name)]
    return {
        "20 Participants": [*cohort(findings)],
        "21 Model development": fitted,
        "22 Model specification": specified,
        "23 Model performance": judged,
        "24 Model updating": [ui.Text(updated)],
    }


def _discussion(reading: Reading, findings: Findings, name: str) -> Section:
    doubts = [r for r in reading.verdict(findings.name).reasons if r[0] in ("care", "stop")]
    said = " ".join(text for _, text in doubts)
    doubts += [remark for remark in model.remarks(findings, name) if remark[1] not in said]
    limit = (
        "Only records with a known outcome were studied. If patients were examined because they "
        "seemed at risk, the figures may not hold for others."
    )
    if findings.horizon:
        limit = "The figures assume that leaving follow-up early says nothing about the outcome."
    use = "The model gives no answer outside the ranges in item 9, and flags nobody until a person "
    return {
        "25 Interpretation": [],
        "26 Limitations": [ui.Points([("plain", limit), *doubts])],
        "27 Use in current care": [ui.Text(f"{use}promotes it. {wording.INTENDED_USE}")],
    }
