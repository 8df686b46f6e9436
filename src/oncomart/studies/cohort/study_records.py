"""A study's table as SQL: which rows are eligible, their outcome, and the values models read."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart import database
from oncomart.errors import InputError, OncomartError
from oncomart.learn.onnx.card import UNKNOWN_LEVEL, Input
from oncomart.learn.recipe import Step
from oncomart.stats.types import Floats
from oncomart.studies.study_file import Study
from oncomart.studies.table_columns import TableColumns
from oncomart.tables import Table, identifier, read_parquet
from oncomart.workspace import Workspace


class Records(TableColumns):
    """Expressions over `source`, the study's table."""

    def __init__(self, study: Study, table: Table, connection: database.Connection) -> None:
        self.study, self.table, self.connection = study, table, connection
        self.source = f"marts.{identifier(study.mart)}"
        types = database.columns_of(connection, f"from {self.source}")
        super().__init__(study.file, study.table, types)

    @property
    def date(self) -> str:
        if self.study.date and not self.type_of(self.study.date).startswith(("DATE", "TIMESTAMP")):
            raise InputError(f"{self.study.file}: date: {self.study.date} is not a date column")
        return f"cast({identifier(self.study.date) if self.study.date else 'null'} as date)"

    @property
    def key(self) -> tuple[str, str]:
        """A row's `record_id` and `record_qualifier`, as scores give them."""
        first, *rest = map(self.text, self.study.key)
        qualifier = " || ':' || ".join(f"coalesce({each}, '')" for each in rest)
        return first, qualifier or self.text(None)

    @property
    def unit(self) -> str:
        """What a split keeps whole: the patient, or else the record."""
        return f"coalesce({self.text(self.study.patient)}, {self.text(self.study.key[0])})"

    @property
    def outcome(self) -> str:
        """The position of the row's state: null while it is unknown, and negative if invalid."""
        return self.study.kind.state(self)

    @property
    def is_positive(self) -> str:
        """Null where the outcome is invalid, too, so that its patient stays pending."""
        return self.study.kind.is_positive(self)

    def outcome_faults(self, among: str = "true") -> list[str]:
        """Each way in which rows' outcomes are invalid, with their number."""
        if not (faults := self.study.kind.faults(self)):
            return []
        counts = ", ".join(f"count(*) filter ({where})" for where in faults.values())
        (found,) = self.connection.execute(
            f"select {counts} from {self.source} where {among}"
        ).fetchall()
        return [f"in {n:,} rows, {fault}." for fault, n in zip(faults, found, strict=True) if n]

    def keep_units(self, rows: str, path: Path, also: Iterable[Path] = ()) -> None:
        """Store who is in `rows` or on the lists in `also`, so that a later version can be judged
        on other patients. A patient's `record` is named too, as their next one may judge it."""
        record = f"concat_ws(':', {', '.join(self.key)})" if self.study.patient else self.text(None)
        lists = [f"select {self.unit} as unit, {record} as record from {rows}"]
        lists += [f"select unit, null from {self.units_in(each)}" for each in also]
        database.write_parquet(self.connection, " union all ".join(lists), path)

    def is_among(self, path: Path) -> str:
        return f"{self.unit} in (select seen.unit from {self.units_in(path)} as seen)"

    def units_in(self, path: Path) -> str:
        return read_parquet([path])

    def require_unique_key(self) -> None:
        if self.table.key and set(self.table.key) <= set(self.study.key):
            return  # the mart's own tests hold it to that key
        key = ", ".join(map(self.text, self.study.key))
        first = identifier(self.study.key[0])
        (faults,) = self.connection.execute(
            f"select count(*) from (select {key} from {self.source} group by all "
            f"having count(*) > 1 or count({first}) = 0)"
        ).fetchall()[0]
        if faults:
            raise InputError(
                f"{self.study.file}: key: {', '.join(self.study.key)} must identify each row of "
                f"{self.study.table}, but {faults:,} of its values are repeated or empty. "
                "A key may list several columns."
            )


class RemoteTable(Table):
    """A table whose rows stay in another engine, which runs the same SQL."""

    @abstractmethod
    def open_records(self, study: Study) -> AbstractContextManager[Records]: ...


def holds(condition: str) -> str:
    """A study's condition, with unknown counted as false. It may end in a comment."""
    return f"coalesce(({condition}\n), false)"


def all_hold(steps: Iterable[Step]) -> str:
    return " and ".join(holds(step.where) for step in steps) or "true"


def hashed(text: str) -> str:
    """A whole number that is the same on every engine: 64 bits of the text's MD5."""
    return f"cast(md5_number({text}) >> 64 as ubigint)"  # md5_number_lower is four times as slow


def first_unmet(conditions: Iterable[str]) -> str:
    """The position of the first condition that a row fails; null if it meets them all."""
    cases = [f"when not {holds(each)} then {step}" for step, each in enumerate(conditions)]
    return f"case {' '.join(cases)} end" if cases else "cast(null as integer)"


@contextmanager
def open_records(
    workspace: Workspace, study: Study, marts: Mapping[str, Table]
) -> Iterator[Records]:
    tables = study.tables_read(marts)
    own = next(iter(tables.values()))
    if isinstance(own, RemoteTable):
        with own.open_records(study) as records:
            yield records
        return
    with database.connect(workspace) as connection:
        try:
            connection.execute("set preserve_insertion_order = false")  # nothing may depend on it
            database.create_views(connection, workspace.root, tables)
            yield Records(study, own, connection)
        except database.DatabaseError as error:
            kind, cause = type(error).__name__.removesuffix("Exception"), str(error).split("\n")[0]
            if kind in ("Parser", "Binder", "Catalog"):
                raise InputError(
                    f"{study.file}: its SQL does not fit {study.table}: {cause}"
                ) from None
            if kind in ("IO", "OutOfMemory"):
                raise OncomartError(f"Study {study.name}: {cause}") from None
            # Any other message may quote the value that it failed on.
            raise InputError(f"{study.file}: its SQL failed on a row ({kind} error)") from None


def input_values(item: Input, column: pa.Array | pa.ChunkedArray) -> Floats:
    """A column from `Records.value` as the float64 that a model takes."""
    if item.kind == "category":
        codes = pc.index_in(column, pa.array(item.levels, pa.string())).cast(pa.float64())
        column = pc.if_else(column.is_null(), None, codes.fill_null(UNKNOWN_LEVEL))
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
