"""The training stage: which studies need a new version, and what a new version may do."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from oncomart import __version__
from oncomart.errors import InputError, OncomartError
from oncomart.files import UNFINISHED_SUFFIX, fingerprint, write_bytes, write_json
from oncomart.progress import note
from oncomart.studies import registry
from oncomart.studies.registry import Live, State, Version
from oncomart.studies.spec import Study, last_trained_file, load_studies, load_study
from oncomart.tables import Table
from oncomart.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    study: str
    status: Literal["trained", "unchanged", "no_data", "failed"]
    message: str = ""
    bad_input: bool = False


def train(
    workspace: Workspace,
    marts: Mapping[str, Table],
    *,
    only: str | None = None,
    retrain: bool = False,
    as_of: date | None = None,
) -> list[Outcome]:
    """Train each study that has no model yet or whose file has changed; with `retrain`, each
    whose data has changed too. One study's failure does not stop the others."""
    problems: dict[str, str] = {}
    studies = load_studies(workspace, problems)
    if only and only not in problems:
        load_study(workspace, only)
    outcomes = [Outcome(n, "failed", why, True) for n, why in problems.items() if only in (None, n)]
    for study in studies.values():
        if only in (None, study.name) and study.name not in problems:
            try:
                outcomes.append(_train(workspace, study, marts, retrain, as_of or date.today()))
            except OncomartError as error:
                outcomes.append(Outcome(study.name, "failed", str(error), error.exit_code == 2))
    return outcomes


def _train(
    workspace: Workspace, study: Study, marts: Mapping[str, Table], retrain: bool, as_of: date
) -> Outcome:
    state = registry.read_state(workspace, study.name)
    latest = (
        registry.read_version(workspace, study.name, state.versions[-1]) if state.versions else None
    )
    is_current = latest is not None and latest.definition == study.definition
    if is_current and state.history and not retrain:
        if state.untrained:  # the study's file has been put back as it was
            registry.write_state(
                workspace, study.name, state.model_copy(update={"untrained": None})
            )
        return Outcome(study.name, "unchanged")
    bases = [b.split("/")[0] for recipe in study.models.values() for b in recipe.of if "/" in b]
    attempt = fingerprint(
        __version__,
        study.definition,
        [table.model_dump() for table in study.tables_read(marts).values()],
        [
            registry.read_state(workspace, base).model_dump(include={"versions", "history"})
            for base in bases
        ],
        as_of if study.maturity_days and retrain else None,
    )
    if is_current and latest and not latest.proposed and not retrain and state.attempt:
        return Outcome(study.name, "unchanged")
    if attempt == state.attempt:
        return Outcome(study.name, "no_data" if state.untrained else "unchanged")

    from oncomart.studies.analysis import Analysis

    name = f"v{state.numbered + 1}"
    scratch = registry.folder_of(workspace, study.name, f".{name}{UNFINISHED_SUFFIX}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        analysis = Analysis(workspace, study, name, scratch, as_of)
        version = analysis.run(
            marts, unless_data=latest.data if latest and is_current and state.history else None
        )
        state.attempt = attempt
        if version is None:
            state.untrained = None
            registry.write_state(workspace, study.name, state)
            return Outcome(study.name, "unchanged", "its cohort has not changed")
        version.name = name if version.models else f"untrained-{attempt}"
        analysis.results.write(scratch, study=study.name, version=version.name)
        write_bytes(scratch / "study.yml", study.file.read_bytes())
        write_json(scratch / registry.RECORD, version.model_dump())
        folder = registry.folder_of(workspace, study.name, version.name)
        if version.models or not folder.exists():
            shutil.rmtree(
                folder, ignore_errors=True
            )  # left by a run killed before its state was saved
            scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    write_bytes(last_trained_file(workspace, study.name), study.file.read_bytes())
    if not version.models:
        state.untrained = version.name
        registry.write_state(workspace, study.name, state)
        return Outcome(study.name, "no_data", version.reason)
    message = _register(workspace, study, state, version)
    note(f"{study.name}: {message}")
    return Outcome(study.name, "trained", message)


def _register(workspace: Workspace, study: Study, state: State, version: Version) -> str:
    """A first model scores provisionally, as does that of an edited study while nothing is
    promoted. Any other new version is a challenger."""
    current = state.history[-1] if state.history else None
    state.versions.append(version.name)
    state.numbered, state.untrained = state.numbered + 1, None
    edited = (
        current is not None
        and current.status == "provisional"
        and (
            registry.read_version(workspace, study.name, current.version).definition
            != version.definition
        )
    )
    if version.proposed and (current is None or edited):
        threshold = version.models[version.proposed].threshold
        state.history.append(
            Live(
                version=version.name,
                model=version.proposed,
                status="provisional",
                threshold=threshold,
            )
        )
        role = f"{version.proposed} scores provisionally, and flags nobody until it is promoted."
    elif edited or current is None:
        state.history.clear()
        role = f"No model scores. {version.reason}"
    else:
        role = f"It is a challenger; {current.model} ({current.version}) still scores. {version.verdict or ''}"
    registry.write_state(workspace, study.name, state)
    if (
        current
        and current.status == "promoted"
        and study.promotion == "if_better"
        and version.is_better
    ):
        try:
            registry.promote(workspace, study.name)
            role = f"{version.proposed} is promoted by the study's rule. {version.verdict}"
        except InputError as refusal:
            role += f" {refusal}"
    return f"trained {version.name} on {version.n:,} records with {version.events:,} events. {role}".strip()
