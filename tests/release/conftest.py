import secrets
from datetime import UTC, date, datetime

import pytest

from oncomart import database
from oncomart.release.catalogue import Manifest, next_release_id, publish
from oncomart.tables import Part, Table
from oncomart.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path / "St Mary's [2] *"
    root.mkdir()
    (root / "oncomart.yml").write_text("format_version: 2\nkeep_releases: 2\n")
    return Workspace.open(root)


@pytest.fixture
def publish_rows(workspace):
    """Publish a release whose table `marts.t` holds the rows of a query."""

    def stored(query):
        path = workspace.data / "marts" / f"{secrets.token_hex(4)}.parquet"
        with database.connect() as connection:
            database.write_parquet(connection, query, path)
        return Table(parts=(Part(path=workspace.relative(path)),))

    def run(query, inputs=None, studies=None, others=None):
        queries = {"marts.t": query, **(others or {})}
        manifest = Manifest(
            id=next_release_id(workspace),
            as_of=date(2026, 1, 1),
            published_at=datetime.now(UTC),
            synthetic=False,
            inputs=inputs or query,
            studies={name: study.stored() for name, study in (studies or {}).items()},
            tables={name: stored(each) for name, each in queries.items()},
        )
        publish(workspace, manifest)
        return manifest.id

    return run
