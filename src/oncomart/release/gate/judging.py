"""Which checks a release must pass, given what has changed since the last one and why."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.release.catalogue import read_index, read_manifest
from oncomart.release.gate.holding import (
    GateClosedError,
    GateFinding,
    HeldRelease,
    held_release,
    hold,
)
from oncomart.release.gate.own_suites import judge_by_suite, suite_stamps
from oncomart.release.gate.shipped_suites import SHARES, SIZES, Figures, JudgedStudy
from oncomart.scoring.draft import Draft
from oncomart.scoring.scoring_stage import tables_by_study
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import Study
from oncomart.tables import Table
from oncomart.workspace import Workspace

# Below the first, shares are noise. Below the second, a cohort that doubles is a new one.
SMALL_COHORT, YOUNG_COHORT = 200, 1000


class StudyMark(BaseModel):
    """Digests of what a study's scores came from, and their figures."""

    data: str
    definition: str
    model: str
    figures: Figures


class Yardstick(BaseModel):
    """What a release keeps for judging the next. It holds no patient, so it outlives an erasure."""

    studies: dict[str, StudyMark] = {}
    batches: list[str] = []  # the accepted ones
    suites: dict[str, str] = {}
    overridden: list[str] = []


def last_yardstick(workspace: Workspace) -> Yardstick:
    """That of the release that readers see, or saw until an erasure."""
    index = read_index(workspace)
    if not index.releases:
        return Yardstick()
    manifest = read_manifest(workspace, index.current or index.releases[-1].id)
    return Yardstick.model_validate(manifest.yardstick)


def will_judge(workspace: Workspace) -> bool:
    """Whether a refresh is likely to need Great Expectations."""
    last = last_yardstick(workspace)
    has_rows = any(mark.figures.rows for mark in last.studies.values())
    return has_rows and last.batches != _accepted(read_log(workspace))


def pass_gate(
    draft: Draft,
    tables: Mapping[str, Table],
    studies: Mapping[str, Study],
    batches: Sequence[Batch],
    *,
    override: bool,
) -> Yardstick:
    """Hold the release and raise, unless it passes. An override covers only the findings that
    were last reported, as those are what its author has seen."""
    workspace = draft.workspace
    last, scores = last_yardstick(workspace), tables_by_study(workspace)
    standing = {(each.study, each.check) for each in held_release(workspace).findings}
    now = Yardstick(batches=_accepted(batches), suites=suite_stamps(workspace, tables))
    excused = _excused_by_people(workspace, last, batches)
    findings: list[GateFinding] = []
    for name, study in studies.items():
        try:
            read = list(study.tables_read(tables).values())
        except InputError:  # scoring has reported it
            continue
        judged = JudgedStudy(draft, name, read[0], scores[name])
        model = fingerprint(model_versions.live(workspace, name))
        digests = {"data": fingerprint(read), "definition": study.definition, "model": model}
        before = last.studies.get(name)
        if before and before.model_dump(exclude={"figures"}) == digests:
            now.studies[name] = before
            continue
        mark = now.studies[name] = StudyMark(**digests, figures=judged.figures())
        if before and before.data != mark.data:
            # Nothing excuses a finding that stood before the excuse came.
            checks = _expected_to_hold(before, mark) - excused
            checks |= {check for held, check in standing if held == name}
            findings += judged.findings(before.figures, mark.figures, checks)
    for file, stamp in now.suites.items():
        if last.suites.get(file) != stamp:
            findings += judge_by_suite(workspace, file, tables)
    if any(not override or (each.study, each.check) not in standing for each in findings):
        hold(workspace, HeldRelease(as_of=draft.as_of, findings=findings))
        raise GateClosedError(findings)
    now.overridden = [each.detail for each in findings]
    return now


def _accepted(batches: Sequence[Batch]) -> list[str]:
    return [batch.batch_id for batch in in_use(batches)]


def _excused_by_people(
    workspace: Workspace, last: Yardstick, batches: Sequence[Batch]
) -> frozenset[str]:
    published = set(last.batches)
    for batch in batches:
        if batch.status == "withdrawn" and not batch.replaced_by and batch.batch_id in published:
            return SIZES | SHARES
    overruled = any(batch.alarms and batch.batch_id not in published for batch in in_use(batches))
    erased = read_index(workspace).current is None
    return SIZES if overruled or erased else frozenset()


def _expected_to_hold(before: StudyMark, now: StudyMark) -> frozenset[str]:
    if before.definition != now.definition:
        return frozenset()
    cohort = before.figures.cohort
    young = cohort < SMALL_COHORT or cohort < min(YOUNG_COHORT, now.figures.cohort / 2)
    return SIZES if young or before.model != now.model else SIZES | SHARES
