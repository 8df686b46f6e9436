"""Values that a clinician typed, made into the records that a file would have given."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from oncomart import database
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.intake.parse.entered import read_entered
from oncomart.learn.onnx.card import Input
from oncomart.presentation.clinical.lookup import Lookup
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.wording import words
from oncomart.scoring.prediction import input_column
from oncomart.studies.cohort.records import first_unmet
from oncomart.tables import identifier, literal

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
    """The study's table is worked out by the warehouse's own SQL, which the release holds."""

    def __init__(self, snapshot: Snapshot, lookup: Lookup) -> None:
        self._snapshot, self._lookup, records = snapshot, lookup, lookup.records
        self._types = database.columns_of(records.connection, f"from {records.source}")
        self._table = lookup.study.table.removeprefix("marts.")
        known = snapshot.rows("marts._models") if "marts._models" in snapshot.release.tables else []
        self._models = {model["name"]: model for model in known}

    def record(self, values: Row) -> Row:
        """Held to those of the study's conditions that the values are enough to judge."""
        derived = self._derived(values) if self._computed else {}
        return self.judged({name: derived.get(name) for name in self._computed} | values)

    def judged(self, values: Row) -> Row:
        lookup = self._lookup
        unmet = first_unmet(f"({step.where}\n) is not false" for step in lookup.study.include)
        sql = f"select {unmet} as unmet, {lookup.rule} as rule_positive from "
        judged = lookup.run(sql + _rows(self._types, [values])).first()
        return lookup.labelled(judged | {"values": values})

    def rule_inputs(self) -> list[Input]:
        """What today's rule reads, and cannot be worked out from other values."""
        contracts = load_contracts().values()
        described = {name: column for each in contracts for name, column in each.columns.items()}
        inputs = []
        for name in (n for n in self._read_by_rule if n not in self._computed):
            column, is_number = described.get(name), self._lookup.records.is_number(name)
            levels = column.values or () if column else ()
            if is_number or levels or self._types[name] == "BOOLEAN":
                inputs.append(
                    Input(
                        name=name,
                        kind="number" if is_number else "category" if levels else "boolean",
                        label=(column and column.label) or words(name),
                        unit=column.unit if column else None,
                        levels=levels,
                        if_missing="unknown",
                    )
                )
        return [item for item in inputs if item.name not in qualifiers().values()]

    def through_warehouse(self, rows: Mapping[str, Sequence[Row]]) -> Rows:
        """The study's table, had the named staging models held only these rows."""
        if self._table not in self._models:
            raise InputError("This release is too old for typed values. Refresh the workspace.")
        steps, seeds = {}, []
        for model in self._lineage:
            sql = model["sql"]
            if model["is_seed"]:
                seeds.append(f"marts.{model['name']}")
                sql = f"from marts.{identifier(model['name'])}"
            elif sql is None:
                types = {column["name"]: column["type"] for column in model["columns"] or ()}
                sql = "from " + _rows(types, [_ANYONE | r for r in rows.get(model["name"], ())])
            for parent in map(self._models.__getitem__, model["parents"] * bool(model["sql"])):
                sql = sql.replace(parent["relation"], identifier(f"typed {parent['name']}"))
            steps[identifier(f"typed {model['name']}")] = sql
        named = ", ".join(f"{name} as ({sql}\n)" for name, sql in steps.items())
        return self._lookup.run(f"with {named} from {[*steps][-1]}", also=seeds)

    @cached_property
    def _lineage(self) -> list[Row]:
        """The table and all that it is made from, parents first."""

        def walk(name: str) -> Iterable[str]:
            for parent in self._models[name]["parents"] * bool(self._models[name]["sql"]):
                yield from walk(parent)
            yield name

        names = dict.fromkeys(walk(self._table)) if self._table in self._models else ()
        return [self._models[name] for name in names]

    @cached_property
    def _read_by_rule(self) -> list[str]:
        rule = self._lookup.study.rule
        said = re.findall(r"\w+", re.sub(r"'[^']*'|--.*", "", rule.where.lower())) if rule else ()
        return [name for name in self._types if name.lower() in said]

    @cached_property
    def _staged(self) -> dict[str, set[str]]:
        staging = (model for model in self._lineage if model["reads_source"])
        return {model["name"]: {c["name"] for c in model["columns"]} for model in staging}

    @cached_property
    def _computed(self) -> list[str]:
        """The rule's columns that the warehouse derives. One that has a value even when nothing is
        known is left out, since that default would pass for a finding."""
        given = set().union(*self._staged.values())
        derived = [name for name in self._read_by_rule if name not in given]
        blank = self._derived({}) if derived and self._lineage else {}
        return [name for name in derived if name in blank and blank[name] is None]

    def _derived(self, values: Row) -> Row:
        """The values go into the staging model that has the most of the table's columns."""
        main = max(self._staged, key=lambda n: len(self._staged[n] & {*self._types}), default="")
        return self.through_warehouse({main: [values]}).first()


def _rows(types: Mapping[str, str], rows: Sequence[Row]) -> str:
    """A `from` item with these columns. Those that a row lacks are null."""

    def select(row: Row) -> str:
        cells = {name: "null" if row.get(name) is None else literal(row[name]) for name in types}
        return ", ".join(
            f"try_cast({cells[n]} as {t}) as {identifier(n)}" for n, t in types.items()
        )

    selects = [f"select {select(row)}" for row in rows] or [f"select {select({})} limit 0"]
    return f"({' union all '.join(selects)})"
