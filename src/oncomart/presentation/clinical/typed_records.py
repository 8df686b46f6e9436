"""Values that a clinician typed, made into the records that a file would have given."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from oncomart import database
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.intake.parse.entered import read_entered
from oncomart.learn.onnx.card import Input
from oncomart.presentation.clinical.lookup import Lookup
from oncomart.presentation.clinical.replay import Given, Replay, as_relation
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.wording import words
from oncomart.scoring.prediction import input_column
from oncomart.studies.cohort.study_records import first_unmet

_MODELS = "marts._models"
_ANYONE = {"record_id": "typed", "patient_id": "typed"}


@cache
def qualifiers() -> dict[str, str]:
    """For each measurement that may be a bound, such as >100, the column that holds the sign."""
    columns = (c for contract in load_contracts().values() for c in contract.columns.values())
    return {column.qualifier_of: column.name for column in columns if column.qualifier_of}


def qualifier_column(name: str) -> str:
    return qualifiers().get(name, f"{name}_qualifier")


def read_form(inputs: Iterable[Input], entered: Mapping[str, Any]) -> Row:
    """Numbers are typed as text, and read as a file's cells are."""
    values = dict(entered)
    for item in inputs:
        if item.kind == "number":
            cell = read_entered(input_column(item), entered.get(item.name) or "", called=item.label)
            values |= {item.name: cell.value, qualifier_column(item.name): cell.qualifier}
    return values


class TypedRecords:
    def __init__(self, snapshot: Snapshot, lookup: Lookup) -> None:
        self._lookup, records = lookup, lookup.records
        self._types = database.columns_of(records.connection, f"from {records.source}")
        self._table = lookup.study.mart
        self._read_by_rule = self._read_by(lookup.study.rule.where) if lookup.study.rule else []
        has_models = _MODELS in snapshot.release.tables
        self._replay = Replay(snapshot.rows(_MODELS) if has_models else Rows())
        self._staged = (
            self._replay.staged(self._table) if self._table in self._replay.models else {}
        )

    def record(self, values: Row) -> Row:
        values = self._fixed | values
        derived = self._derived(values) if self._computed else {}
        return self._judged([{name: derived.get(name) for name in self._computed} | values])[0]

    def records(self, given: Given) -> Rows:
        """Those of one patient, from rows of staging models."""
        if self._table not in self._replay.models:
            raise InputError("This release cannot judge typed tests. Refresh the workspace.")
        return self._judged(self._replayed(given))

    def rule_inputs(self) -> Iterator[Input]:
        """What today's rule reads, and cannot be worked out from other values."""
        contracts = load_contracts().values()
        described = {name: column for each in contracts for name, column in each.columns.items()}
        given = (*self._computed, *self._fixed, *qualifiers().values())
        for name in (name for name in self._read_by_rule if name not in given):
            column, is_number = described.get(name), self._lookup.records.is_number(name)
            levels = column.values or () if column else ()
            if is_number or levels or self._types[name] == "BOOLEAN":
                yield Input(
                    name=name,
                    kind="number" if is_number else "category" if levels else "boolean",
                    label=(column and column.label) or words(name),
                    unit=column.unit if column else None,
                    levels=levels,
                    if_missing="unknown",
                )

    def _judged(self, rows: Sequence[Row]) -> Rows:
        """Held to those of the study's conditions that the values are enough to judge."""
        lookup = self._lookup
        unmet = first_unmet(f"({step.where}\n) is not false" for step in lookup.study.include)
        numbered = [row | {"typed row": n} for n, row in enumerate(rows)]
        typed = as_relation(self._types | {"typed row": "integer"}, numbered)
        sql = f"select {unmet} as unmet, {lookup.rule} as rule_positive from {typed}"
        judged = lookup.run(f'{sql} order by "typed row"')
        return Rows(lookup.labelled(j | {"values": r}) for j, r in zip(judged, rows, strict=True))

    def _replayed(self, given: Given) -> Rows:
        keyed = {name: [_ANYONE | row for row in rows] for name, rows in given.items()}
        sql, seeds = self._replay.query(self._table, keyed)
        return self._lookup.run(sql, also=seeds)

    def _read_by(self, condition: str) -> list[str]:
        said = re.findall(r"\w+", re.sub(r"'[^']*'|--.*", "", condition.lower()))
        return [name for name in self._types if name.lower() in said]

    @cached_property
    def _fixed(self) -> Row:
        """The rule's columns for which the study admits one text, such as a marker's name."""
        steps = "\n".join(step.where for step in self._lookup.study.include)
        shared = {*self._read_by(steps)} & {*self._read_by_rule}
        found = {n: self._lookup.admitted(n) for n in shared if self._types[n] == "VARCHAR"}
        return {name: values[0] for name, values in found.items() if len(values) == 1}

    @cached_property
    def _computed(self) -> list[str]:
        """The rule's columns that the warehouse derives. One that has a value even when nothing is
        known is left out, since that default would pass for a finding."""
        given = set().union(*self._staged.values())
        derived = [name for name in self._read_by_rule if name not in given]
        blank = self._derived({}) if derived and self._staged else {}
        return [name for name in derived if name in blank and blank[name] is None]

    def _derived(self, values: Row) -> Row:
        """The values go into the staging model that has the most of the table's columns."""
        main = max(self._staged, key=lambda n: len(self._staged[n] & {*self._types}))
        return self._replayed({main: [values]}).first()
