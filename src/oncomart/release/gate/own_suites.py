"""The analyst's suites: `gx/expectations/`, as Great Expectations saves them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from oncomart import database
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.progress import note
from oncomart.release.gate.holding import GateFinding
from oncomart.release.gate.validating import Unmet, unmet_expectations
from oncomart.tables import Table, identifier
from oncomart.workspace import Workspace

_SUMMARY = "One of the department's own checks failed."


def suite_stamps(workspace: Workspace, tables: Mapping[str, Table]) -> dict[str, str]:
    """For each file, a digest of it and of the table that it judges."""
    stamps = {}
    for path in sorted(workspace.expectations.rglob("[!.]*.json")):
        try:
            judged = tables[_table_of(json.loads(path.read_bytes()), path, tables)]
        except ValueError:
            judged = None
        stamps[workspace.relative(path)] = fingerprint(sha256_of(path), judged)
    return stamps


def judge_by_suite(
    workspace: Workspace, file: str, tables: Mapping[str, Table]
) -> Iterator[GateFinding]:
    """A suite that cannot run holds the release. A table with no rows yet is not judged."""
    path = workspace.root / file
    try:
        suite = json.loads(path.read_bytes())
        name = _table_of(suite, path, tables)
    except ValueError as error:
        yield GateFinding(check=file, summary=_SUMMARY, detail=f"{file}: {error}.")
        return
    if not tables[name].parts and name.startswith(("marts.", "scores.")):
        return
    with database.connect(workspace) as connection:
        rows = f"({tables[name].select(workspace.root)})"
        columns = _columns_named(json.dumps(suite), list(database.columns_of(connection, rows)))
        frame = connection.execute(f"select {', '.join(map(identifier, columns))} from {rows}").df()
    try:
        unmet = unmet_expectations(suite, frame)
    except InputError as error:
        yield GateFinding(check=file, summary=_SUMMARY, detail=f"{file} is no valid suite: {error}")
        return
    for each in unmet:
        detail = f"{file}: {_in_words(each, name)}."
        if each.critical:
            check = f"{file}/{each.type}/{each.column}"
            yield GateFinding(check=check, summary=_SUMMARY, detail=detail)
        else:
            note(f"Warning: {detail}")


def _table_of(suite: object, path: Path, tables: Mapping[str, Table]) -> str:
    if not isinstance(suite, dict) or not isinstance(suite.get("expectations"), list):
        raise ValueError("not a Great Expectations suite, as it has no list of expectations")
    meta = suite["meta"] if isinstance(suite.get("meta"), dict) else {}
    names = [meta["table"]] if "table" in meta else [suite.get("name"), path.stem]
    for name in (f"{schema}{each}" for each in names for schema in ("", "marts.")):
        if name in tables:
            return name
    raise ValueError(
        f"the release has no table {names[0] or path.stem}. Name the suite after its table, such "
        "as marts.biopsies, or give that as `table` in its `meta`"
    )


def _columns_named(suite: str, columns: list[str]) -> list[str]:
    """A large table is read only in the columns that its suite mentions."""
    if "expect_table_column" in suite:
        return columns
    named = [c for c in columns if re.search(rf"\b{re.escape(json.dumps(c)[1:-1])}\b", suite)]
    return named or columns[:1]


def _in_words(unmet: Unmet, table: str) -> str:
    subject = f"{table}.{unmet.column}" if unmet.column else table
    if not unmet.could_run:
        return f"{unmet.type} could not be run on {subject}. Check its column and settings"
    return f"{subject} fails {unmet.type}" + (f" in {unmet.rows:,} rows" if unmet.rows else "")
