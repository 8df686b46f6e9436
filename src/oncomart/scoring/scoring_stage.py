"""The scoring stage: keeping `scores.current` in step with the marts and the live models."""

import re
from collections.abc import Mapping

from pydantic import BaseModel

from oncomart import __version__
from oncomart.errors import InputError
from oncomart.files import fingerprint, read_json, write_json
from oncomart.settings import FORMAT_VERSION
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import Study, load_studies, load_study, stored_study
from oncomart.tables import Table
from oncomart.workspace import Workspace

OUTSIDE_COHORT = "outside the cohort, which requires: "  # starts a reason_not_scored
KEY = ("record_id", "record_qualifier")
COLUMNS = {
    "study": "VARCHAR",
    "record_id": "VARCHAR",
    "record_qualifier": "VARCHAR",
    "patient_id": "VARCHAR",
    "model": "VARCHAR",
    "model_version": "VARCHAR",
    "model_status": "VARCHAR",
    "probability": "DOUBLE",
    "threshold": "DOUBLE",
    "flagged": "BOOLEAN",
    "rule_positive": "BOOLEAN",
    "reason_not_scored": "VARCHAR",
    "imputed": "VARCHAR",
    "outcome": "BOOLEAN",
    "diagnosed": "BOOLEAN",
    "record_date": "DATE",
    "site": "VARCHAR",
    "source_batch_id": "VARCHAR",
    "source_line": "BIGINT",
}
_EMPTY = Table(key=("study", *KEY), columns=tuple(COLUMNS.items()))


class Scored(BaseModel):
    """A study's scores, the mart that they cover, and a digest of all else behind them."""

    table: Table = _EMPTY
    mart: Table = Table()
    stamp: str = ""
    failure: str | None = None


def score(
    workspace: Workspace, marts: Mapping[str, Table], *, only: str | None = None
) -> dict[str, Table]:
    """Score what is new. A study that does not fit its table has no rows, and is in `failures`.

    Any other fault, such as a full disk, is raised, so that the last good release stays.
    """
    before = _read(workspace)
    if only:
        load_study(workspace, only)
    after = {}
    for name, study in load_studies(workspace).items():
        after[name] = before.get(name, Scored())
        if only in (None, name):
            try:
                after[name] = _score(workspace, as_scored(workspace, study), marts, after[name])
            except InputError as error:
                if not after[name].table.parts:
                    after[name] = Scored(failure=str(error))
                    continue
                # Training has reported the slip, and the patients must stay on the worklist.
                earlier = as_scored(workspace, stored_study(workspace, name))
                after[name] = _score(workspace, earlier, marts, after[name])
    if after != before:
        studies = {name: scored.model_dump() for name, scored in after.items()}
        write_json(
            workspace.data / "scores" / "state.json",
            {"format_version": FORMAT_VERSION, "studies": studies},
        )
    return scored_tables(workspace)


def as_scored(workspace: Workspace, study: Study) -> Study:
    """The live model's own definition, if the study has since been given another outcome."""
    live = model_versions.live(workspace, study.name)
    if (
        live
        and model_versions.read_version(workspace, study.name, live.version).outcome
        != study.predicts
    ):
        return stored_study(workspace, study.name, live.version)
    return study


def scoring_definitions(workspace: Workspace) -> dict[str, Study]:
    return {name: as_scored(workspace, study) for name, study in load_studies(workspace).items()}


def scored_tables(workspace: Workspace) -> dict[str, Table]:
    # Studies that are rescored in part come first, so that their keys are looked for in few parts.
    tables = sorted(
        tables_by_study(workspace).values(), key=lambda t: not any(p.replaces for p in t.parts)
    )
    parts = tuple(part for table in tables for part in table.parts)
    return {"scores.current": _EMPTY.model_copy(update={"parts": parts})}


def tables_by_study(workspace: Workspace) -> dict[str, Table]:
    return {name: scored.table for name, scored in _read(workspace).items()}


def failures(workspace: Workspace) -> dict[str, str]:
    return {name: scored.failure for name, scored in _read(workspace).items() if scored.failure}


def _read(workspace: Workspace) -> dict[str, Scored]:
    state = read_json(workspace.data / "scores" / "state.json", {})
    return {name: Scored.model_validate(each) for name, each in state.get("studies", {}).items()}


def _score(
    workspace: Workspace, study: Study, marts: Mapping[str, Table], before: Scored
) -> Scored:
    (name, mart), *others = study.tables_read(marts).items()
    live = model_versions.live(workspace, study.name)
    stamp = fingerprint(__version__, study.definition, live, others)
    if (before.stamp, before.mart) == (stamp, mart):
        return before
    if not mart.parts or not (live or study.worklist_days):
        return Scored(mart=mart, stamp=stamp)

    from oncomart.scoring.score_parts import write_part

    done = len(before.mart.parts)
    is_appended = before.stamp == stamp and done and mart.parts[:done] == before.mart.parts
    if is_appended and _is_row_by_row(study, mart):
        new_rows, kept = mart.model_copy(update={"parts": mart.parts[done:]}), before.table.parts
    else:
        new_rows, kept = mart, ()
    part = write_part(workspace, study, {**marts, name: new_rows}, live, replacing=bool(kept))
    return Scored(table=_EMPTY.model_copy(update={"parts": (*kept, part)}), mart=mart, stamp=stamp)


def _is_row_by_row(study: Study, mart: Table) -> bool:
    """Whether a record's score depends on that record alone, and its key is the mart's."""
    steps = [*study.include, *([study.rule] if study.rule else [])]
    conditions = " ".join([*(step.where for step in steps), study.diagnosed or ""])
    return set(mart.key) == set(study.key) and not re.search(
        r"\b(select|from|over)\b", conditions, re.I
    )
