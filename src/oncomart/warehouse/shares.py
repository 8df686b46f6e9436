"""Building a mart a share at a time: slices of a large one, or what new batches touch.

A mart's `meta.built_by` names columns such that its rows for one value of them come only from its
inputs' rows with that value. The inputs are narrowed to a share, and the model runs unchanged.
"""

from collections.abc import Sequence
from pathlib import Path

from oncomart.contracts.ids import PATIENT
from oncomart.intake.records.accepted import AcceptedRows
from oncomart.intake.records.raw_rows import listed
from oncomart.tables import Part, Table, identifier
from oncomart.warehouse.lineage import Node


class Shares:
    def __init__(self, mart: Node) -> None:
        self._mart = mart
        self._by: list[str] = mart.meta["built_by"]
        inputs = mart.inputs(through=lambda node: node.is_step)
        self._inputs = [(node, by) for node in inputs if (by := self._columns_to_narrow(node))]

    def begin(self) -> str:
        return "".join(
            f"alter view {node.relation} rename to _whole_{node.name};" for node, _ in self._inputs
        )

    def end(self) -> str:
        return "".join(
            f"drop table {node.relation};"
            f"alter view {_whole(node)} rename to {identifier(node.name)};"
            for node, _ in self._inputs
        )

    def slice(self, number: int, count: int) -> str:
        share = f"where hash({identifier(self._by[0])}) % {count} = {number}"
        return "".join(_narrow(node, f"{_whole(node)} {share}") for node, _ in self._inputs)

    def touched(self) -> str:
        return "".join(
            _narrow(node, _among(_whole(node), "touched", by)) for node, by in self._inputs
        )

    def find_touched(self, root: Path, stored: Table, new: Sequence[AcceptedRows]) -> str:
        """Make the table `touched`, from the new batches."""
        by, rows = listed(self._by), f"({stored.select(root)})"
        found = [f"select {by} from {rows} where {self._mart.meta.get('revisit', 'false')}"]
        for source in (node for node in self._mart.upstream if node.kind == "source"):
            parts = [Part(path=path) for b in new if b.source == source.name for path in b.parts]
            if not parts:
                continue
            key, columns = source.meta["key"], source.entry["columns"]
            keys = Table(
                parts=tuple(parts),
                columns=tuple((name, columns[name]["data_type"]) for name in key),
            )
            changed = f"({keys.select(root)})"
            if not set(self._by) <= set(columns):
                changed = _among(rows, changed, [PATIENT])
            elif not set(self._by) <= set(key):  # a correction may have changed or left them out
                changed = _among(source.relation, changed, key)
            found.append(f"select {by} from {changed}")
        return f"create or replace temp table touched as {' union '.join(found)};"

    def replaced_keys(self, root: Path, stored: Table) -> str:
        rows = _among(f"({stored.select(root)})", "touched", self._by)
        return f"select {listed(stored.key)} from {rows}"

    def _columns_to_narrow(self, node: Node) -> list[str]:
        """A source is narrowed only by its key, so that a record keeps all its versions."""
        columns = node.meta["key"] if node.kind == "source" else node.entry["columns"]
        return [name for name in self._by if name in columns]


def _whole(node: Node) -> str:
    return f"{node.entry['schema']}._whole_{node.name}"


def _narrow(node: Node, rows: str) -> str:
    return f"create or replace table {node.relation} as from {rows};"


def _among(rows: str, others: str, columns: Sequence[str]) -> str:
    """The rows that agree with one of the others. The range of the first column, in which an
    empty value matches nothing, lets DuckDB skip most of a file where ids grow with time."""
    first, *rest = map(identifier, columns)
    nullable = "".join(f" and a.{name} is not distinct from b.{name}" for name in rest)
    return (
        f"{rows} as a semi join {others} as b on a.{first} = b.{first}{nullable} where a.{first} "
        f"between (select min({first}) from {others}) and (select max({first}) from {others})"
    )
