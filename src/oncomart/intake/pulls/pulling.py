"""Running a workspace's pulls. One that fails stops no other."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError, OncomartError, describe
from oncomart.files import UNFINISHED_SUFFIX, fingerprint, remove
from oncomart.intake.batch_log import Batch
from oncomart.intake.batch_messages import Refusal
from oncomart.intake.delivery import Delivery, recipe_of
from oncomart.intake.ingest import load_delivery
from oncomart.intake.publishers import OMOP
from oncomart.intake.pull_file import Pull, cursors_folder, load_pull, pull_files
from oncomart.intake.records.recovery import restored_log
from oncomart.progress import note
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.intake.pulls.fetching import Session

_SCRATCH = ".pulling-"


def run_pulls(
    workspace: Workspace,
    name: str | None = None,
    *,
    full: bool = False,
    on_news: Callable[[], None] = lambda: None,
) -> list[Refusal]:
    """Run one pull, or all, and return the failures. `full` forgets what a cursor has seen.

    `on_news` is called when rows have been fetched, before they are loaded."""
    paths = pull_files(workspace)
    chosen = [path for path in paths if name in (None, path.stem, path.name)]
    if name and not chosen:
        others = f" Choose from: {', '.join(path.stem for path in paths)}." if paths else ""
        raise InputError(f"{workspace.pulls} has no pull named {name}.{others}")
    failures, wanted = [], set()
    with workspace.writing():
        for left in workspace.data.glob(f"{_SCRATCH}*"):
            remove(left)
        for path in chosen:
            stored, source = workspace.relative(path), None
            try:
                pull = load_pull(path)
                source = pull.source
                wanted.add(_run(workspace, path, pull, full, on_news))
            except Exception as error:
                kind = InputError if isinstance(error, InputError) else OncomartError
                cause = describe(error)
                named = cause if stored in cause else f"{stored}: {cause}"
                failures.append(Refusal(kind(named), source, stored))
        for path in set(cursors_folder(workspace).glob("*")) - wanted:
            if not name and not failures:
                remove(path)
    return failures


def _run(
    workspace: Workspace, path: Path, pull: Pull, full: bool, on_news: Callable[[], None]
) -> Path | None:
    """Returns the folder of the pull's cursor, if it has one."""
    from oncomart.intake.pulls.cursors import Cursor
    from oncomart.intake.pulls.fetching import reading
    from oncomart.intake.pulls.spooling import spool

    log, label, mapping = restored_log(workspace), f"pull {path.stem}", pull.whole_mapping
    note(f"Pulling {path.stem} ...")
    with tempfile.TemporaryDirectory(UNFINISHED_SUFFIX, _SCRATCH, workspace.data) as scratch:
        if not pull.query:
            _pull_cdm(workspace, path, pull, Path(scratch))
            return None
        contract, cursor = load_contract(pull.source, workspace), None
        with reading(pull.url, workspace.root) as session:
            if pull.cursor:
                seen = _last_seen(workspace, pull, contract, log, full)
                cursor = Cursor(session, pull.query, pull.cursor, seen)
            fetched = cursor.new_rows() if cursor else session.fetch(pull.query)
            delivery, rows = spool(fetched, Path(scratch) / "rows.parquet", label, path, mapping)
        if cursor and not rows:
            note(f"{label}: no new rows.")
            batch_id = cursor.path.stem
        else:
            on_news()
            batch_id = load_delivery(
                workspace, contract, delivery, True, corrects=bool(cursor)
            ).batch_id
    if not cursor:
        return None
    cursor.save(cursor.path.with_stem(batch_id))
    return cursor.path.parent


def forget_cursors_at(workspace: Workspace, ids: set[str]) -> None:
    for path in list(cursors_folder(workspace).glob("*/*.hashes")):
        from oncomart.intake.pulls.cursors import may_name

        if may_name(path, ids):
            remove(path.parent)


def _last_seen(
    workspace: Workspace, pull: Pull, contract: Contract, log: list[Batch], full: bool
) -> Path:
    """What a cursor saw is named after the batch that brought the last of it, so it counts only
    while the log has that batch. Any change in how rows are fetched or read starts afresh."""
    import polars

    fetching = pull.url, pull.query, pull.cursor, polars.__version__  # whose hashes may change
    reading = contract.name, contract.rules(), recipe_of(pull.whole_mapping, [])
    folder = cursors_folder(workspace) / fingerprint(fetching, reading)
    saved = {path.stem: path for path in folder.glob("*.hashes")}
    usable = [saved[batch.batch_id] for batch in log if batch.batch_id in saved and not full]
    return usable[-1] if usable else folder / "none.hashes"


def _pull_cdm(workspace: Workspace, path: Path, pull: Pull, scratch: Path) -> None:
    """All its tables are fetched in one transaction, so that they agree."""
    from oncomart.intake.publishers.omop.export import table_deliveries
    from oncomart.intake.pulls.fetching import reading

    with reading(pull.url, workspace.root) as session:
        tables = dict(_cdm_tables(session, path, pull, scratch))
    for contract, delivery in table_deliveries(workspace, tables):
        load_delivery(workspace, contract, delivery, unattended=True)


def _cdm_tables(
    session: "Session", path: Path, pull: Pull, scratch: Path
) -> Iterator[tuple[str, Delivery]]:
    """The columns that are read, of each table or view that the schema has."""
    import sqlalchemy

    from oncomart.intake.publishers.omop.cdm_queries import LOOKUPS, TABLES
    from oncomart.intake.publishers.recoding import SYNTHETIC_FIELD
    from oncomart.intake.pulls.spooling import spool

    catalogue, dialect = sqlalchemy.inspect(session.connection), session.connection.dialect
    schema = pull.cdm_schema or None
    listed = (*catalogue.get_table_names(schema), *catalogue.get_view_names(schema))
    stored = {name.lower(): name for name in listed}
    if not stored.keys() & TABLES.keys():
        raise InputError(f"the schema {schema} has none of {OMOP}'s tables {', '.join(TABLES)}")
    for name, table in (LOOKUPS | TABLES).items():
        if name in stored:
            whole = sqlalchemy.table(stored[name], schema=schema)
            whole_name = dialect.identifier_preparer.format_table(whole)
            read = {
                column.lower() for column in (*table.required, *table.optional, SYNTHETIC_FIELD)
            }
            columns = session.columns_of(f"select * from {whole_name}")
            cells = ", ".join(session.quote(each) for each in columns if each.lower() in read)
            fetched = session.fetch(f"select {cells or '*'} from {whole_name}")
            file, label = scratch / f"{name}.parquet", f"pull {path.stem}/{name}"
            yield name, spool(fetched, file, label, path, pull.whole_mapping)[0]
