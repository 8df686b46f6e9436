"""Releases of format 1: reading one, and carrying its history over the upgrade."""

import re
from collections.abc import Iterator
from datetime import date

from oncomart import database
from oncomart.contracts.ids import PLAIN_ID
from oncomart.intake.quality.quality_tables import QUALITY_TABLES
from oncomart.monitoring.monitoring_tables import MONITORING_TABLES
from oncomart.release.catalogue import Manifest, newest_manifest, write_manifest
from oncomart.release.publishing import stored_progress
from oncomart.scoring import first_scores, worklists
from oncomart.scoring.draft import Draft
from oncomart.scoring.score_tables import CURRENT, FIRST
from oncomart.scoring.scoring_stage import scoring_definitions
from oncomart.studies.registry.model_versions import TRAINED_ON
from oncomart.studies.results.result_tables import TABLES
from oncomart.tables import Table, read_parquet
from oncomart.workspace import Workspace

_IDS = ("patient_id", "record_id", "record_qualifier")
# Where two spellings become one, the earlier row stands.
_ONE_ROW_EACH = {
    first_scores.PREFIX: "record_id, record_qualifier order by release, source_line",
    worklists.PREFIX: f"{worklists.PERSON} order by above_since, rank",
}


def completed(workspace: Workspace, old: Manifest) -> Manifest:
    """Tables that were added since are empty, and columns null. Format 1 stored no definitions,
    so the workspace's stand in."""
    schemas = {
        **MONITORING_TABLES,
        **{f"quality.{name}": schema for name, schema in QUALITY_TABLES.items()},
        **{f"{of}.{name}": TABLES[name] for of in ("results", "live_results") for name in TABLES},
        **{"scores.current": CURRENT, "scores.first": FIRST},
        "scores.worklist": worklists.WORKLIST,
    }
    tables = old.tables | {
        name: old.tables.get(name, Table()).model_copy(update={"columns": schema.columns})
        for name, schema in schemas.items()
    }
    studies = {name: study.stored() for name, study in scoring_definitions(workspace).items()}
    return old.model_copy(update={"tables": tables, "studies": studies})


def respell_history(workspace: Workspace) -> Iterator[str]:
    """Give training lists, first scores and worklists the ids that the raw rows are about to get.
    The releases' own tables stay as they were published."""
    from oncomart.intake.erasing.format_1_batches import respellings

    if not (new := respellings(workspace)):
        return
    with database.connect(workspace) as connection:

        def respelt(rows: str, columns: tuple[str, ...]) -> str | None:
            """A query for the rows with their new ids, unless they have those."""
            stored = connection.sql(f"""
                select distinct id from (select unnest([{", ".join(columns)}]) as id from {rows})
                where not regexp_matches(id, '{PLAIN_ID}')""").fetchall()
            pairs = [(id, _respell(id, new)) for (id,) in stored if _respell(id, new) != id]
            connection.execute(
                "create or replace table ids as "
                "select unnest(?::varchar[]) as was, unnest(?::varchar[]) as becomes",
                [[was for was, _ in pairs], [becomes for _, becomes in pairs]],
            )
            cells = (
                f"coalesce((select becomes from ids where was = {c}), {c}) as {c}" for c in columns
            )
            return f"select * replace ({', '.join(cells)}) from {rows}" if pairs else None

        for path in sorted(workspace.versions.glob(f"*/*/{TRAINED_ON}")):
            if query := respelt(read_parquet([path]), ("unit",)):
                database.write_parquet(connection, f"select distinct * from ({query})", path)
                yield f"{workspace.relative(path)}: its ids are spelt as the records' now are."
        newest = newest_manifest(workspace)
        draft = Draft(workspace, connection, "", date.min, {}, stored_progress(workspace, newest))
        for name, known in draft.before.items():
            each = _ONE_ROW_EACH.get(name.partition("/")[0] + "/")
            if each and known.table.parts and (query := respelt(draft.rows(known.table), _IDS)):
                rows = f"from ({query}) qualify row_number() over (partition by {each}) = 1"
                draft.after[name] = known.model_copy(update={"table": draft.write(rows)})
    if newest and draft.after:
        write_manifest(
            workspace, newest.model_copy(update={"progress": draft.before | draft.after})
        )
        yield "First scores and worklists take the same ids from the next release on."


def _respell(id: str, new: dict[str, str]) -> str:
    """A mart may have joined several ids into one."""
    return new.get(id) or re.sub("[^|:]+", lambda part: new.get(part[0], part[0]), id)
