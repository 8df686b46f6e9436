"""The training stage: which studies need a new version, and what a new version may do."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from oncomart import __version__
from oncomart.assets import equation_files
from oncomart.errors import InputError, OncomartError, describe
from oncomart.files import UNFINISHED_SUFFIX, fingerprint, sha256_of, write_bytes, write_json
from oncomart.progress import note
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import StudyState, Version
from oncomart.studies.study_file import Study, last_trained_file, load_studies, load_study
from oncomart.tables import Table
from oncomart.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    study: str
    status: Literal["trained", "unchanged", "no_data", "failed"]
    message: str = ""
    bad_input: bool = False
    has_rows: bool = False  # though no model: something that its author can put right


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
            except (OSError, MemoryError):
                raise  # the machine is at fault, and not this study
            except Exception as error:
                outcomes.append(Outcome(study.name, "failed", describe(error)))
    return outcomes


def likely_imports(workspace: Workspace, *, retrain: bool) -> list[str]:
    """The slow libraries, if training is likely, for a caller who has time to load them."""
    is_new = any(
        not model_versions.read_state(workspace, p.stem).attempt
        for p in workspace.studies.glob("*.yml")
    )
    return ["oncomart.studies.analysis", "pandas"] if retrain or is_new else []


def _train(
    workspace: Workspace, study: Study, marts: Mapping[str, Table], retrain: bool, as_of: date
) -> Outcome:
    state = model_versions.read_state(workspace, study.name)
    before = state.model_copy(deep=True)
    name = state.latest
    latest = model_versions.read_version(workspace, study.name, name) if name else None
    # Erasure can take away the live model and leave older versions, which are then no answer.
    if latest and (latest.definition != study.definition or (latest.proposed and not state.live)):
        latest = None
    retrain, state.due = retrain or state.due, False
    if latest and state.live and not retrain:
        outcome, state.untrained = Outcome(study.name, "unchanged"), None
    elif (attempt := _attempt(workspace, study, marts, as_of)) == state.attempt:
        outcome = Outcome(study.name, "unchanged")
    else:
        state.attempt, state.untrained = attempt, None
        version = _make_version(workspace, study, marts, as_of, state, latest)
        outcome = Outcome(study.name, "unchanged", "its cohort has not changed")
        if version and version.models:
            outcome = Outcome(study.name, "trained", _register(workspace, study, state, version))
            note(f"{study.name}: {outcome.message}")
        elif version:
            state.untrained = version.name
    if state.untrained:
        tried = model_versions.read_version(workspace, study.name, state.untrained)
        outcome = Outcome(study.name, "no_data", tried.reason, True, has_rows=tried.n > 0)
    if state != before:
        model_versions.write_state(workspace, study.name, state)
    return outcome


def _attempt(workspace: Workspace, study: Study, marts: Mapping[str, Table], as_of: date) -> str:
    """A digest of all that training depends on, found without reading a row."""
    tables = study.tables_read(marts).values()
    has_rows = any(table.parts for table in tables)
    bases = [model_versions.read_state(workspace, base) for base in study.builds_on]
    return fingerprint(
        __version__,
        study.definition,
        [table.model_dump() for table in tables],
        [sha256_of(file) for file in equation_files(workspace.published).values()],
        [base.model_dump(include={"versions", "history"}) for base in bases],
        as_of if study.maturity_days and has_rows else None,
    )


def _make_version(
    workspace: Workspace,
    study: Study,
    marts: Mapping[str, Table],
    as_of: date,
    state: StudyState,
    latest: Version | None,
) -> Version | None:
    """Write a version's folder whole, or not at all. None if it would repeat `latest`."""
    from oncomart.studies.analysis import Analysis

    name = f"v{state.numbered + 1}"
    scratch = model_versions.folder_of(workspace, study.name, f".{name}{UNFINISHED_SUFFIX}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        analysis = Analysis(workspace, study, name, scratch, as_of)
        version = analysis.run(marts, unless_data=latest.data if latest else None)
        if version is None:
            return None
        if not version.models:  # named by its content, so that equal attempts share a folder
            attrition = analysis.results.rows["attrition"]
            version.name = f"untrained-{fingerprint(version.definition, attrition, version.reason)}"
        analysis.results.write(scratch, study=study.name, version=version.name)
        write_json(scratch / model_versions.RECORD, version.model_dump())
        for copy in (scratch / "study.yml", last_trained_file(workspace, study.name)):
            write_bytes(copy, study.file.read_bytes())
        folder = model_versions.folder_of(workspace, study.name, version.name)
        if version.models:  # a run killed before it saved its state may have left this name
            shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            scratch.rename(folder)
        return version
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _register(workspace: Workspace, study: Study, state: StudyState, version: Version) -> str:
    """A first model scores provisionally, as does that of an edited study while nothing is
    promoted. Any other new version is a challenger."""
    live = state.live
    state.versions.append(version.name)
    state.numbered += 1
    trained = f"trained {version.name} on {version.n:,} records with {version.events:,} events."
    if live and (
        live.status == "promoted"
        or model_versions.read_version(workspace, study.name, live.version).definition
        == version.definition
    ):
        verdict = version.verdict or ""
        if live.status == "promoted" and study.promotion == "if_better" and version.is_better:
            try:
                state.history.append(
                    model_versions.made_live(study.name, version, version.proposed)
                )
                return f"{trained} {version.proposed} is promoted by the study's rule. {verdict}"
            except InputError as refusal:
                verdict += f" {refusal}"
        scoring = f"{live.model} ({live.version}) still scores."
        return f"{trained} It is a challenger: {scoring} {verdict}".strip()
    if not version.proposed:
        state.history.clear()
        return f"{trained} No model scores. {version.reason}"
    state.history.append(
        model_versions.made_live(study.name, version, version.proposed, provisional=True)
    )
    return f"{trained} {version.proposed} scores provisionally, and flags nobody until promoted."
