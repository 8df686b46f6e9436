"""Whether a study's model can be trusted here, and why. Only stored figures are judged, and each
sentence quotes those that it rests on."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncomart.monitoring.alerts import AUC_TOLERANCE, RATIO_TOLERANCE, SLOPE_TOLERANCE
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Reason, Tone
from oncomart.presentation.findings import Findings
from oncomart.presentation.relabelling import alert_text
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.wording import AUC, C_INDEX, RATIO, SLOPE
from oncomart.studies.results.result_tables import ALL

_WEAK_AUC, _GOOD_AUC = 0.7, 0.8
_WIDE_INTERVAL = 0.2
# A figure is off when it is past the first limit by more than chance, and in doubt when it is past
# the second at all. For the AUC they are losses, and for the others ratios, either way up.
_LIMITS = {
    AUC: (AUC_TOLERANCE, 0.1),
    RATIO: (RATIO_TOLERANCE, 0.85),
    SLOPE: (SLOPE_TOLERANCE, 0.7),
}
_FEWEST_TO_DOUBT = 50  # cases in one setting; with fewer, chance often passes the second limit
_MISFIT, _POSSIBLE_MISFIT = 0.01, 0.05  # Hosmer-Lemeshow's p
_SITES_NAMED = 4
_UNQUOTED = ", by figures that are hidden here."
WARNINGS = ("outcome_dependent_exclusion", "proportional_hazards")  # kinds of note


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    label: str
    reasons: list[Reason]


@dataclass(frozen=True)
class _Setting:
    """The patients of one evaluation and subgroup. `stored` is judged, and `shown` is quoted."""

    shown: Findings
    stored: Findings
    evaluation: str
    subgroup: str = ALL

    def _rows(self, findings: Findings, table: str, **equal: str) -> Rows:
        return findings.validated(table, self.stored.headline, evaluation=self.evaluation, **equal)

    def metric(self, name: str) -> Row:
        """Empty unless it has an interval."""
        rows = self._rows(self.stored, "metrics", subgroup=self.subgroup, metric=name)
        return rows.having("ci_low").first()

    @property
    def quotable(self) -> Rows:
        return self._rows(self.shown, "metrics", subgroup=self.subgroup)

    @property
    def misfit(self) -> float:
        tests = self._rows(self.stored, "tests", test="hosmer_lemeshow").having("p_value")
        return tests[0]["p_value"] if tests and self.subgroup == ALL else 1.0

    def quote(self, *names: str) -> str:
        figures = [
            f"{wording.METRICS[name]} {numbers.estimate(row, 'value', numbers.decimal)}"
            for name in names
            if (row := self.quotable.having("value").first(metric=name))
        ]
        return f": {', '.join(figures)}." if figures else _UNQUOTED

    def is_within(self, name: str, limit: float, own_auc: float) -> bool:
        value = self.metric(name).get("value")
        if value is None:
            return True
        return bool(value >= own_auc - limit if name == AUC else limit <= value <= 1 / limit)

    def is_close(self, own_auc: float) -> bool:
        return self.misfit >= _POSSIBLE_MISFIT and all(
            self.metric(name) and self.is_within(name, limit, own_auc)
            for name, (limit, _) in _LIMITS.items()
        )

    def faults(self, own_auc: float, fewest: int = _FEWEST_TO_DOUBT) -> str:
        """What is wrong here, as the end of a sentence. Empty if nothing is."""
        word, found = self.shown.output, {}
        for name, (tolerance, doubt) in _LIMITS.items():
            row, ideal = self.metric(name), own_auc if name == AUC else 1
            if self.is_within(name, tolerance, own_auc):
                continue
            is_sure = not row["ci_low"] <= ideal <= row["ci_high"]
            if is_sure or (row["events"] >= fewest and not self.is_within(name, doubt, own_auc)):
                is_low, s, may = row["value"] < ideal, "s" * is_sure, "may " * (not is_sure)
                spread = "extreme" if is_low else "close together"
                found[name] = {
                    AUC: f"it {may}rank{s} patients worse",
                    RATIO: f"it {may}{'over' if is_low else 'under'}state{s} the {word}",
                    SLOPE: f"its {word}s {'are' if is_sure else 'may be'} too {spread}",
                }[name]
        if found:
            return ", and ".join(found.values()) + self.quote(*found)
        if self.misfit < _MISFIT:
            return f"its {word}s do not match what happened at every level{self.quote_misfit()}"
        return ""

    def quote_misfit(self) -> str:
        return f": Hosmer-Lemeshow {numbers.p_is(self.misfit)}." if self.quotable else _UNQUOTED


def judge(findings: Findings, alerts: Rows, stored: Findings | None = None) -> Verdict:
    """`stored` has the figures that `findings` hides."""
    if not (model := findings.headline):
        return Verdict("plain", "No model yet", [("plain", findings.study["reason"])])
    if not findings.live:
        why: Reason = "stop", findings.why_no_model
        return Verdict("stop", "Scores nobody", [why, *velocity(findings)])
    own = _Setting(findings, stored or findings, findings.evaluation(model))
    reasons = [_ranking(own), _calibration(own), *_other_settings(own), *velocity(findings)]
    for check in findings.rows("checks", model=model, passed=False):
        start = "The cohort is too small for this model. " * (check["check_name"] == "events")
        reasons.append(("stop", start + check["message"]))
    for note in findings.rows("notes"):
        if note["kind"] in WARNINGS and note["model"] in (None, model):
            reasons.append(("care", note["message"]))
    reasons += [("care", alert_text(findings, alert)) for alert in alerts]
    tones = {tone for tone, _ in reasons}
    if "stop" in tones:
        return Verdict("stop", "Do not rely on it", reasons)
    if "care" in tones:
        return Verdict("care", "Use with care", reasons)
    return Verdict("good", "Holds up here", reasons)


def _ranking(own: _Setting) -> Reason:
    auc, figure = own.metric(AUC), own.quote(AUC, C_INDEX)
    if not auc:
        return "care", "There are too few cases to say how well it ranks patients."
    if auc["ci_low"] <= 0.5:
        return "stop", f"It may rank {own.shown.units} no better than chance{figure}"
    if auc["ci_high"] - auc["ci_low"] > _WIDE_INTERVAL:
        return "care", f"How well it tells cases from others is still uncertain{figure}"
    if auc["value"] < _WEAK_AUC:
        return "care", f"It tells cases from others only weakly{figure}"
    how = "well" if auc["value"] >= _GOOD_AUC else "fairly well"
    return "good", f"It tells cases from others {how} on new data{figure}"


def _calibration(own: _Setting) -> Reason:
    word, figures = own.shown.output, own.quote(RATIO, SLOPE)
    if not (own.metric(RATIO) and own.metric(SLOPE)):
        return "care", f"Whether its {word}s match what happened could not be checked."
    if faults := own.faults(0, fewest=0):
        return "care", wording.sentence(faults)
    if own.is_close(0):
        return "good", f"Over the whole cohort, its {word}s are close to what happened{figures}"
    if own.misfit < _POSSIBLE_MISFIT:
        return "plain", f"Its {word}s may be off at some levels{own.quote_misfit()}"
    return "plain", f"Its {word}s are somewhat off, but no more than chance explains{figures}"


def _other_settings(own: _Setting) -> Iterator[Reason]:
    """Each site and the later period, by a fit that did not see them. A model that was fitted
    elsewhere saw none of them, so its own figures for each serve."""
    shown, stored, auc = own.shown, own.stored, own.metric(AUC).get("value", 0)

    def each(variable: str, evaluation: str) -> list[_Setting]:
        rows = stored.validated("metrics", stored.headline, evaluation=evaluation)
        names = sorted(n for n in rows.distinct("subgroup") if n.startswith(f"{variable}="))
        return [_Setting(shown, stored, evaluation, name) for name in names]

    sites = each("site", "site_held_out") or each("site", own.evaluation)
    faulty = [(site, faults) for site in sites if (faults := site.faults(auc))]
    faulty.sort(key=lambda found: not found[0].quotable)
    for site, faults in faulty[:_SITES_NAMED]:
        name = site.subgroup.removeprefix("site=")
        place = f"site {name}" if site.quotable else "one site"
        yield "care", f"At {place}{', held out,' * (site.evaluation != own.evaluation)} {faults}"
    if more := len(faulty[_SITES_NAMED:]):
        yield "care", f"Its figures are also off at {more} more of the {len(sites)} sites."

    later, when = _Setting(shown, stored, "temporal"), "On later patients"
    if not later.metric(AUC) and (periods := each("period", own.evaluation)):
        later = periods[-1]
        when += f", of {later.subgroup.removeprefix('period=')},"
    pooled = _Setting(shown, stored, "site_held_out")
    places = {"Over the sites that it was not fitted on": pooled, when: later}
    for place, setting in places.items():
        if faults := setting.faults(auc):
            yield "care", f"{place} {faults}"
        elif setting.is_close(auc) and not (faulty and setting is pooled):
            yield "good", f"{place} it does about as well{setting.quote(AUC, RATIO)}"


def velocity(findings: Findings) -> Iterator[Reason]:
    """Says so when a marker's rate of change is a worse guide than its last value."""
    alone = findings.rows("predictor_aucs").having("auc")
    last = alone.first(predictor="value")
    rate = next((row for row in alone if row["predictor"].startswith("velocity_")), None)
    if last and rate and rate["auc"] < last["auc"]:
        figures = " against ".join(numbers.decimal(row["auc"]) for row in (rate, last))
        yield "plain", f"Velocity alone does worse than the last value alone: AUC {figures}."
