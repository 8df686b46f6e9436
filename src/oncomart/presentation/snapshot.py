"""One release, open for many readers. What is read from it is kept, as it can never change."""

import threading
from collections.abc import Callable, Hashable, Iterable
from functools import partial, reduce
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from oncomart import database
from oncomart.presentation.rows import Rows
from oncomart.release.reader import Release

T = TypeVar("T")


class Snapshot:
    def __init__(self, release: Release) -> None:
        self.release = release
        self._connection = database.connect(release.workspace)
        self._kept: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._creating_views = threading.Lock()

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Readers who ask at the same time wait for one computation."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._kept:
                self._kept[key] = compute()
        return self._kept[key]

    def cursor(self, *tables: str) -> database.Connection:
        """A connection for one thread, in which the named tables are views."""

        def create(name: str) -> None:
            with self._creating_views, self._connection.cursor() as cursor:
                table = {name: self.release.tables[name]}
                database.create_views(cursor, self.release.workspace.root, table)

        for name in tables:
            self.once(("view", name), partial(create, name))
        return self._connection.cursor()

    def query(self, tables: Iterable[str], sql: str, *parameters: Any) -> Rows:
        with self.cursor(*tables) as cursor:
            names = [column[0] for column in cursor.execute(sql, parameters).description]
            return Rows(dict(zip(names, row, strict=True)) for row in cursor.fetchall())

    def rows(self, table: str, **equal: Any) -> Rows:
        """Rows of a table that is small enough to keep in memory."""

        def load() -> pa.Table:
            with self._connection.cursor() as cursor:
                select = self.release.tables[table].select(self.release.workspace.root)
                return cursor.sql(select).to_arrow_table()

        found = self.once(("table", table), load)
        fit = [found[n].is_null() if v is None else pc.equal(found[n], v) for n, v in equal.items()]
        return Rows((found.filter(reduce(pc.and_, fit)) if fit else found).to_pylist())
