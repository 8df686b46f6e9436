"""A workspace's release for notebooks and programs: `oncomart.open`."""

import os
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from oncomart.errors import InputError
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

    from oncomart.database import Connection, Relation
    from oncomart.learn.onnx.card import Card
    from oncomart.learn.onnx.runtime import StoredModel

Frame = TypeVar("Frame")


class OpenRelease:
    """One release, which stays as it is whatever is published later. It writes nothing."""

    def __init__(self, folder: str | os.PathLike[str] = ".", release: str | None = None) -> None:
        self._release = open_release(Workspace.open(Path(folder).expanduser()), release)
        self._models: dict[str, StoredModel] = {}
        self.id: str = self._release.id
        self.as_of: date = self._release.as_of
        self.synthetic: bool = self._release.synthetic
        self.tables: list[str] = sorted(self._release.tables)

    def __repr__(self) -> str:
        label = ", of SYNTHETIC data" * self.synthetic
        return f"<oncomart release {self.id}, as of {self.as_of}{label}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if connection := self.__dict__.pop("_connection", None):
            connection.close()

    def sql(self, query: str) -> "Relation":
        """One query that only reads, as a DuckDB relation: `.df()`, `.pl()`, `.arrow()`."""
        from oncomart.database import DatabaseError
        from oncomart.release.query import check_single_query

        check_single_query(self._connection, query)
        try:
            return self._connection.sql(query)
        except DatabaseError as error:
            raise InputError(str(error)) from None

    @property
    def models(self) -> list[str]:
        """The names that `predict` takes: each `study/model`, then the equations."""
        fitted = [name for name in self._files if "/" in name]
        return [*fitted, *self._release.equation_names]

    def card(self, model: str) -> "Card":
        """A model's inputs with their units, levels and ranges, its classes and its threshold."""
        return self._model(model).card

    def predict(self, model: str, frame: Frame) -> Frame:
        """A pandas or Polars frame, or an Arrow table, with `probability`, `reason_not_scored`
        and `imputed` added. `model` is a study, which means its live model, or one of `models`."""
        import pyarrow as pa

        from oncomart.contracts.contract import load_contracts
        from oncomart.scoring.many_patients import predictions, require_inputs

        stored = self._model(model)
        columns = _columns_of(frame, [item.name for item in stored.card.inputs])
        require_inputs(stored.card, columns, "the frame has no such column")
        contracts = load_contracts(self._release.workspace).values()
        return _with_columns(frame, pa.table(predictions(stored, columns, contracts)))

    @cached_property
    def _connection(self) -> "Connection":
        from oncomart.release.query import confined_connection

        return confined_connection(self._release)

    @cached_property
    def _files(self) -> dict[str, str]:
        """Of each study's version that scores patients."""
        rows = self._connection.sql("""
            select study, model, onnx_path, live.model is not null
                or (model = proposed_model and study not in (select study from results.live))
            from live_results.models
            join live_results.studies using (study)
            left join live_results.live as live using (study, model)
            where can_look_up and onnx_path is not null order by all""").fetchall()
        files = {f"{study}/{model}": path for study, model, path, _ in rows}
        return files | {study: path for study, _, path, is_live in rows if is_live}

    def _model(self, name: str) -> "StoredModel":
        from oncomart.learn.onnx.runtime import StoredModel

        if name not in self._models:
            found = self._release.equation(name) if "/" not in name else None
            if not found and name not in self._files:
                known = ", ".join(self.models)
                raise InputError(f"Release {self.id} has no model {name}. It has: {known}.")
            root = self._release.workspace.root
            self._models[name] = found or StoredModel.load(root / self._files[name])
        return self._models[name]


def _library(frame: Any) -> str:
    library = type(frame).__module__.partition(".")[0]
    if library not in ("pandas", "polars", "pyarrow") or not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError("predict takes a pandas or Polars DataFrame, or a pyarrow Table")
    return library


def _columns_of(frame: Any, inputs: list[str]) -> dict[str, "pa.ChunkedArray"]:
    """Each input's column, whose name may be in any letter case."""
    import pyarrow as pa

    library, found = _library(frame), {}
    names = frame.column_names if library == "pyarrow" else list(frame.columns)
    for wanted in inputs:
        own = [name for name in names if str(name).casefold() == wanted.casefold()]
        if len(own) > 1:
            raise InputError(f"The frame has more than one column named {wanted}.")
        if own and library == "pandas":
            cells = frame[own[0]]
            try:
                # NaN stays as it is, which needs no copy.
                values = pa.array(cells, from_pandas=cells.dtype != float)
                found[wanted] = pa.table([values], [wanted])[0]
            except pa.ArrowException:  # numbers among text, as from a spreadsheet
                found[wanted] = pa.table([pa.array(cells.astype("string"))], [wanted])[0]
        elif own:
            found[wanted] = pa.table(frame.select(own))[0]
    return found


def _with_columns(frame: Any, added: "pa.Table") -> Any:
    library = _library(frame)
    if library == "pandas":
        return frame.assign(**added.to_pandas().set_axis(frame.index))
    if library == "polars":
        import polars as pl

        return frame.with_columns(pl.DataFrame(added))
    frame = frame.drop_columns([name for name in added.column_names if name in frame.column_names])
    for name in added.column_names:
        frame = frame.append_column(name, added[name])
    return frame
