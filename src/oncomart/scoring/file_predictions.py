"""Scoring a spreadsheet of patients, by the readers and contracts that would load it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.intake.unloaded import RowsRead, read_rows
from oncomart.learn.onnx.card import Card
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.scoring.many_patients import predictions, require_inputs
from oncomart.scoring.prediction import input_column
from oncomart.spreadsheets import write_arrow


@dataclass
class FileOutcome:
    rows: int = 0
    not_scored: int = 0
    absent: list[str] = field(default_factory=list)  # inputs that no header matched


def predict_file(
    model: StoredModel, contracts: Collection[Contract], file: Path, out: Path, mapping: Path | None
) -> FileOutcome:
    """Writes the file's own rows and columns, with the predictions beside them."""
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out} is the file to be read. Write the scores to another.")

    def write(chunks: Iterator[RowsRead]) -> FileOutcome:
        outcome = FileOutcome()
        write_arrow(out, _scored(model, contracts, chunks, file, outcome))
        return outcome

    others = {name for contract in contracts for name in contract.columns}
    return read_rows(file, _contract(model.card, contracts), mapping, write, other_columns=others)


def _scored(
    model: StoredModel,
    contracts: Collection[Contract],
    chunks: Iterator[RowsRead],
    file: Path,
    outcome: FileOutcome,
) -> Iterator[pa.Table]:
    for chunk in chunks:
        columns = dict(zip(chunk.typed.column_names, chunk.typed.columns, strict=True))
        require_inputs(model.card, columns, f"no header of {file.name} matches. Give a --mapping")
        added = predictions(model, columns, contracts, chunk.reason)
        outcome.rows += len(chunk.typed)
        outcome.not_scored += len(chunk.typed) - added["reason_not_scored"].null_count
        outcome.absent = [item.name for item in model.card.inputs if item.name not in columns]
        kept = [name for name in chunk.originals.column_names if name not in added]
        yield pa.table({name: chunk.originals[name] for name in kept} | added)
    if not outcome.rows:
        raise InputError(f"{file.name} has no rows.")


def _contract(card: Card, contracts: Collection[Contract]) -> Contract:
    """The model's inputs, with the aliases and limits of the source that has most of them."""
    names = {item.name for item in card.inputs}
    ranked = sorted(contracts, key=lambda each: len(names & each.columns.keys()))
    known = {name: column for each in ranked for name, column in each.columns.items()}
    columns = {}
    for item in card.inputs:
        column = input_column(item, contracts)
        if like := known.get(item.name):
            lent = {"aliases", "label"}
            if like.is_number and column.is_number and like.unit == item.unit:
                lent |= {"min", "max"}
            column = column.model_copy(update=like.model_dump(include=lent))
        columns[item.name] = column
    return Contract.model_construct(name=card.name, columns=columns)
