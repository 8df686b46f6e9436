"""The scoring stage: keeping `scores.current` in step with the marts and the live models."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oncomart import __version__
from oncomart.errors import InputError
from oncomart.files import fingerprint, read_model, write_json
from oncomart.scoring.draft import appended_parts
from oncomart.scoring.score_tables import NO_SCORES
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import Study, load_studies, stored_study
from oncomart.tables import Table
from oncomart.workspace import FORMAT_VERSION, Workspace


class Scored(BaseModel):
    """A study's scores, the mart that they cover, and a digest of all else behind them."""

    table: Table = NO_SCORES
    mart: Table = Table()
    stamp: str = ""
    definition: dict[str, Any] | None = None  # the last good one
    failure: str | None = None  # why there are no scores
    slip: str | None = None  # why they are not by the study's file as it stands


class ScoringState(BaseModel):
    format_version: int = FORMAT_VERSION
    studies: dict[str, Scored] = {}


def score(workspace: Workspace, marts: Mapping[str, Table]) -> dict[str, Table]:
    """Score what is new. A study that never fitted its table has no rows, and is in `failures`.

    Any other fault, such as a full disk, is raised, so that the last good release stays.
    """
    before = _read(workspace)
    after = {
        name: _score_by_last_good(workspace, study, marts, before.get(name, Scored()))
        for name, study in load_studies(workspace).items()
    }
    if after != before or not after:
        write_json(_path(workspace), ScoringState(studies=after).model_dump())
    return scored_tables(workspace)


def scoring_definitions(workspace: Workspace) -> dict[str, Study]:
    """The definition by which each study was last scored."""
    scored = _read(workspace)
    return {
        name: _last_good(workspace, scored.get(name, Scored())) or _as_trained(workspace, study)
        for name, study in load_studies(workspace).items()
    }


def scored_tables(workspace: Workspace) -> dict[str, Table]:
    # Studies that are rescored in part come first, so that their keys are looked for in few parts.
    tables = sorted(
        tables_by_study(workspace).values(), key=lambda t: not any(p.replaces for p in t.parts)
    )
    parts = tuple(part for table in tables for part in table.parts)
    return {"scores.current": NO_SCORES.model_copy(update={"parts": parts})}


def tables_by_study(workspace: Workspace) -> dict[str, Table]:
    """With today's columns, whichever version wrote the parts."""
    return {
        name: NO_SCORES.model_copy(update={"parts": scored.table.parts})
        for name, scored in _read(workspace).items()
    }


def failures(workspace: Workspace) -> dict[str, str]:
    return {name: scored.failure for name, scored in _read(workspace).items() if scored.failure}


def slips(workspace: Workspace) -> dict[str, str]:
    return {name: scored.slip for name, scored in _read(workspace).items() if scored.slip}


def _path(workspace: Workspace) -> Path:
    return workspace.data / "scores" / "state.json"


def _read(workspace: Workspace) -> dict[str, Scored]:
    return read_model(_path(workspace), ScoringState, derived=True).studies


def _score_by_last_good(
    workspace: Workspace, edited: Study, marts: Mapping[str, Table], before: Scored
) -> Scored:
    """A slip in editing must never take a study's patients off the worklist."""
    slip = None
    for study in _definitions(workspace, edited, before):
        try:
            if slip is None and before.definition != study.stored():
                _require_cohort(workspace, study, marts, before)
            scored = _score(workspace, study, marts, before)
            return scored.model_copy(update={"definition": study.stored(), "slip": slip})
        except InputError as error:
            slip = slip or str(error)
    if before.table.parts:
        raise InputError(slip)
    return Scored(failure=slip)


def _definitions(workspace: Workspace, edited: Study, before: Scored) -> Iterator[Study]:
    """The study's file, then what it said before, newest first."""
    yield _as_trained(workspace, edited)
    if last_good := _last_good(workspace, before):
        yield _as_trained(workspace, last_good)
    for version in reversed(model_versions.read_state(workspace, edited.name).versions):
        with suppress(InputError):
            yield _as_trained(workspace, stored_study(workspace, edited.name, version))


def _last_good(workspace: Workspace, scored: Scored) -> Study | None:
    return Study.from_stored(workspace, scored.definition) if scored.definition else None


def _as_trained(workspace: Workspace, study: Study) -> Study:
    """The live model's own definition, if the study has since been given another outcome."""
    live = model_versions.live(workspace, study.name)
    if (
        live
        and model_versions.read_version(workspace, study.name, live.version).outcome
        != study.predicts
    ):
        return stored_study(workspace, study.name, live.version)
    return study


def _require_cohort(
    workspace: Workspace, study: Study, marts: Mapping[str, Table], before: Scored
) -> None:
    """Refuse an edit that leaves nobody, or too few to train the live model's successor."""
    earlier = [
        each
        for each in _definitions(workspace, study, before)
        if each.definition != study.definition
    ]
    if not earlier:
        return
    from oncomart.scoring.score_parts import has_cohort

    state = model_versions.read_state(workspace, study.name)
    if state.live and state.untrained:
        attempt = model_versions.read_version(workspace, study.name, state.untrained)
        if attempt.definition == study.definition:
            raise InputError(f"{study.file}: as edited, it cannot be trained. {attempt.reason}")
    if not has_cohort(workspace, study, marts):
        with_patients = False
        with suppress(InputError):
            with_patients = has_cohort(workspace, earlier[0], marts)
        if with_patients:
            raise InputError(f"{study.file}: as edited, its cohort is empty.")


def _score(
    workspace: Workspace, study: Study, marts: Mapping[str, Table], before: Scored
) -> Scored:
    (name, mart), *others = study.tables_read(marts).items()
    live = model_versions.live(workspace, study.name)
    stamp = fingerprint(__version__, study.definition, live, others)
    if not before.table.is_stored(workspace.root):
        before = Scored()
    if (before.stamp, before.mart) == (stamp, mart):
        return before
    if not mart.parts or not (live or study.worklist_days):
        return Scored(mart=mart, stamp=stamp)

    from oncomart.scoring.score_parts import write_part

    added = appended_parts(before.mart, mart) if before.stamp == stamp else None
    if added is not None and _is_row_by_row(study, mart):
        new_rows, kept = mart.model_copy(update={"parts": added}), before.table.parts
    else:
        new_rows, kept = mart, ()
    part = write_part(workspace, study, {**marts, name: new_rows}, live, replacing=bool(kept))
    return Scored(
        table=NO_SCORES.model_copy(update={"parts": (*kept, part)}), mart=mart, stamp=stamp
    )


def _is_row_by_row(study: Study, mart: Table) -> bool:
    """Whether a record's score depends on that record alone, and its key is the mart's."""
    steps = [*study.include, *([study.rule] if study.rule else [])]
    conditions = " ".join([*(step.where for step in steps), study.diagnosed or ""])
    return set(mart.key) == set(study.key) and not re.search(
        r"\b(select|from|over)\b", conditions, re.I
    )
