"""Turning the stages' tables into a release, with first scores, worklists and monitoring."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from oncomart import __version__, database
from oncomart.assets import equation_files
from oncomart.documents import read_yaml
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.intake.quality.quality_tables import quality_tables
from oncomart.monitoring import watch
from oncomart.monitoring.monitoring_tables import MONITORING_TABLES
from oncomart.release.catalogue import (
    Manifest,
    newest_manifest,
    next_release_id,
    publish,
    read_index,
)
from oncomart.release.gate.holding import lift_hold
from oncomart.release.gate.judging import Yardstick, pass_gate
from oncomart.release.gate.own_suites import suite_stamps
from oncomart.scoring import first_scores, worklists
from oncomart.scoring.draft import Derived, Draft, stacked
from oncomart.scoring.scoring_stage import (
    failures,
    scored_tables,
    scoring_definitions,
    tables_by_study,
)
from oncomart.studies.registry.model_versions import result_tables
from oncomart.studies.study_file import Study
from oncomart.tables import Table
from oncomart.workspace import Workspace

# These start the names of the derived tables that no rebuild could restore.
HISTORY = (first_scores.PREFIX, *watch.HISTORY)


def publish_tables(
    workspace: Workspace, marts: Mapping[str, Table], as_of: date, *, override: bool = False
) -> bool:
    """Publish what the stages hold now, unless that is already published. Needs the lock.

    Raises `GateClosedError` if the gate refuses.
    """
    tables = {
        **marts,
        **result_tables(workspace),
        **scored_tables(workspace),
        **quality_tables(workspace),
    }
    studies, batches = scoring_definitions(workspace), read_log(workspace)
    synthetic = workspace.settings.synthetic or any(batch.synthetic for batch in in_use(batches))
    definitions = {name: study.stored() for name, study in studies.items()}
    equations = _own_equations(workspace)
    inputs = fingerprint(
        __version__, tables, definitions, equations, failures(workspace), synthetic
    )
    index, newest = read_index(workspace), newest_manifest(workspace)
    unchanged = index.current and newest and newest.inputs == inputs and newest.is_whole(workspace)
    # A new day alone does not undo a rollback.
    if newest and unchanged and (index.rolled_back or _is_up_to_date(workspace, newest, as_of)):
        lift_hold(workspace)
        return False

    with database.connect(workspace) as connection:
        release_id = next_release_id(workspace)
        draft = Draft(
            workspace, connection, release_id, as_of, tables, stored_progress(workspace, newest)
        )
        derived, listed = _derive(draft, studies, batches, synthetic)
        yardstick = pass_gate(draft, tables | derived, studies, batches, override=override)
    manifest = Manifest(
        id=release_id,
        as_of=as_of,
        published_at=datetime.now(UTC),
        synthetic=synthetic,
        inputs=inputs,
        tables=tables | derived,
        worklists=tuple(listed),
        studies=definitions,
        equations=equations,
        yardstick=yardstick.model_dump(),
        progress=draft.after,
    )
    publish(workspace, manifest)
    lift_hold(workspace)
    return True


def _is_up_to_date(workspace: Workspace, newest: Manifest, as_of: date) -> bool:
    judged_by = Yardstick.model_validate(newest.yardstick).suites
    return newest.as_of == as_of and judged_by == suite_stamps(workspace, newest.tables)


def _derive(
    draft: Draft, studies: Mapping[str, Study], batches: list[Batch], synthetic: bool
) -> tuple[dict[str, Table], list[str]]:
    lists: dict[str, Table] = {}
    monitored: list[dict[str, Table]] = []
    scored, failed = tables_by_study(draft.workspace), failures(draft.workspace)
    for name, study in studies.items():
        scores = scored[name]
        first = first_scores.extend_first_scores(draft, name, scores)
        if study.worklist_days is not None and scores.parts:
            lists[name] = worklists.worklist(
                draft, name, scores, days=study.worklist_days, synthetic=synthetic
            )
        monitored.append(watch.watch(draft, study, scores, first, batches, failed.get(name)))
    tables = {
        "scores.first": first_scores.all_first_scores(draft),
        "scores.worklist": stacked(worklists.WORKLIST.columns, lists.values()),
    }
    for name, schema in MONITORING_TABLES.items():
        tables[name] = stacked(schema.columns, [found[name] for found in monitored])
    return tables, list(lists)


def stored_progress(workspace: Workspace, manifest: Manifest | None) -> dict[str, Derived]:
    """A table that has lost a part is left out, and so made again, unless it is history."""
    stored = manifest.progress if manifest else {}
    progress = {name: Derived.model_validate(content) for name, content in stored.items()}
    return {
        name: derived
        for name, derived in progress.items()
        if name.startswith(HISTORY) or derived.table.is_stored(workspace.root)
    }


def _own_equations(workspace: Workspace) -> dict[str, Any]:
    """One that cannot be read is left out here, and reported by training."""
    equations = {}
    for name, path in equation_files(workspace.published).items():
        if path.is_relative_to(workspace.published):
            with suppress(InputError):
                is_imported = path.suffix == ".onnx"
                equations[name] = sha256_of(path) if is_imported else read_yaml(path)
    return equations
