"""Building a mart a share at a time: slices of a large one, or what new batches touch.

A mart's `meta.built_by` names columns such that its rows for one value of them come only from its
inputs' rows with that value. The inputs are narrowed to a share, and the model runs unchanged.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from oncomart.contracts.ids import PATIENT
from oncomart.intake.records.accepted import AcceptedRows
from oncomart.tables import Part, Table, identifier
from oncomart.warehouse.lineage import Node


class Shares:
    """`inputs` are the sources and stored tables that the mart reads, directly or through views."""

    def __init__(self, mart: Node, inputs: Iterable[Node]) -> None:
        self._mart = mart
        self._by: list[str] = mart.meta["built_by"]
        self._inputs = [(node, by) for node in inputs if (by := self._columns_to_narrow(node))]

    def begin(self) -> str:
        return self._for_each("alter view {relation} rename to {whole_name};")

    def end(self) -> str:
        return self._for_each("drop table {relation}; alter view {whole} rename to {name};")

    def slice(self, number: int, count: int) -> str:
        return self._narrow(f"where hash({identifier(self._by[0])}) % {count} = {number}")

    def touched(self) -> str:
        return self._narrow("semi join touched on {same}")

    def find_touched(
        self, root: Path, stored: Table, new: Iterable[tuple[Node, list[AcceptedRows]]]
    ) -> str:
        """Make the table `touched`, from each source's new batches."""
        by, rows = _listed(self._by), f"({stored.select(root)})"
        found = [f"select {by} from {rows} where {self._mart.meta.get('revisit', 'false')}"]
        for source, batches in new:
            key, columns = source.meta["key"], source.entry["columns"]
            changed = Table(
                parts=tuple(Part(path=path) for batch in batches for path in batch.parts),
                columns=tuple((name, columns[name]["data_type"]) for name in key),
            ).select(root)
            if set(self._by) <= set(key):
                found.append(f"select {by} from ({changed})")
            elif set(self._by) <= set(columns):  # a correction may have changed or left them out
                raw = f"{source.entry['relation_name']} as a semi join ({changed}) as b"
                found.append(f"select {by} from {raw} on {_same(key, 'b')}")
            else:
                found.append(f"select {by} from {rows} semi join ({changed}) using ({PATIENT})")
        return f"create or replace temp table touched as {' union '.join(found)};"

    def replaced_keys(self, root: Path, stored: Table) -> str:
        rows = f"({stored.select(root)}) as a semi join touched on {_same(self._by, 'touched')}"
        return f"select {_listed(stored.key)} from {rows}"

    def _columns_to_narrow(self, node: Node) -> list[str]:
        """A source is narrowed only by its key, so that a record keeps all its versions."""
        columns = node.meta["key"] if node.kind == "source" else node.entry["columns"]
        return [name for name in self._by if name in columns]

    def _narrow(self, share: str) -> str:
        return self._for_each(
            f"create or replace table {{relation}} as from {{whole}} as a {share};"
        )

    def _for_each(self, statement: str) -> str:
        return "".join(
            statement.format(
                relation=node.entry["relation_name"],
                name=identifier(node.name),
                whole=f"{node.entry['schema']}._whole_{node.name}",
                whole_name=f"_whole_{node.name}",
                same=_same(by, "touched"),
            )
            for node, by in self._inputs
        )


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(map(identifier, columns))


def _same(columns: Sequence[str], other: str) -> str:
    """Equality on the first, which is never empty, lets DuckDB skip most of a file."""
    first, *rest = map(identifier, columns)
    nullable = (f" and a.{name} is not distinct from {other}.{name}" for name in rest)
    return f"a.{first} = {other}.{first}{''.join(nullable)}"
