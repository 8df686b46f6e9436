"""Deciding what dbt must build, and where each result goes."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from oncomart.database import PARQUET_OPTIONS
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.records.accepted import Accepted, AcceptedRows
from oncomart.tables import Part, Table, identifier, literal
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.project import PACKAGE
from oncomart.warehouse.shares import Shares
from oncomart.warehouse.state import State, Stored
from oncomart.workspace import Workspace

# Each part with replaced keys costs its readers a join, so a longer mart is written afresh,
# and the sooner the less that costs.
FEW_PARTS, MAX_PARTS, ROWS_A_PART = 6, 24, 100_000
# Appending holds the new records in memory: past both of these, a rebuild is cheaper.
APPEND_ROWS, APPEND_SHARE = 250_000, 0.1
# When a sort fills DuckDB's memory, writing its result can take five times as long.
SLICE_ROWS_A_MB = 1_400


@dataclass
class Plan:
    """`state` is what will hold once the `selected` nodes have run."""

    state: State = field(default_factory=State)
    selected: dict[str, Node] = field(default_factory=dict)
    # The new files of each table that is written.
    written: dict[str, list[str]] = field(default_factory=dict)
    # Built again only because they read something outside: equal rows keep the earlier table.
    perhaps_unchanged: dict[str, Table] = field(default_factory=dict)
    # SQL that the macros run: views of what is kept, each mart's steps, and copies of the rest.
    start: dict[str, str] = field(default_factory=dict)
    marts: dict[str, dict[str, Any]] = field(default_factory=dict)
    end: dict[str, str] = field(default_factory=dict)


def can_append(parts: int, old: list[AcceptedRows], new: list[AcceptedRows]) -> bool:
    """True for a few more rows of the same sources. A source's first batch may change any row."""
    rows = sum(batch.rows_loaded for batch in old + new)
    most_rows = max(APPEND_ROWS, APPEND_SHARE * rows)
    most_parts = min(MAX_PARTS, FEW_PARTS + rows // ROWS_A_PART)
    is_known = {batch.source for batch in new} <= {batch.source for batch in old}
    return 0 < parts < most_parts and is_known and sum(b.rows_loaded for b in new) <= most_rows


class Planner:
    def __init__(
        self, workspace: Workspace, nodes: dict[str, Node], accepted: Accepted, before: State
    ) -> None:
        self._workspace, self._root = workspace, workspace.root
        self._nodes = nodes
        self._accepted = accepted
        self._before = before
        self._plan = Plan()

    def plan(self, wanted: Collection[str]) -> Plan:
        """Build each table whose code or batches changed, and run each test that has not passed
        on these."""
        state = self._plan.state
        state.compiled = {i: sql for i, sql in self._before.compiled.items() if i in self._nodes}
        for node in self._storable():
            if node.kind == "seed" or node.entry["schema"] == "marts" or node.name in wanted:
                self._store(node)
        for node in filter(self._is_worth_running, self._nodes.values()):
            inputs = fingerprint(node.code, node.kind == "test" and self._digests(node))
            state.passed_tests[node.unique_id] = inputs
            if self._before.passed_tests.get(node.unique_id) != inputs or self._is_watched(node):
                self._select(node)
        return self._plan

    def _storable(self) -> list[Node]:
        """Seeds and models, parents first. One of the analyst's hides a shipped one's name."""
        nodes = [
            node
            for node in self._nodes.values()
            if node.kind in ("seed", "model") and node.relation
        ]
        own_names = {node.name for node in nodes if not node.shipped}
        return [node for node in nodes if not (node.shipped and node.name in own_names)]

    def _is_worth_running(self, node: Node) -> bool:
        """Of the shipped tests, those that can stop a table made from the analyst's input."""
        if not node.shipped:
            return node.kind in ("test", "unit_test")
        parents = (self._plan.state.stored.get(parent.unique_id) for parent in node.parents)
        return (
            node.kind == "test"
            and node.entry["config"]["severity"].lower() == "error"
            and all(parent and parent.table.parts for parent in parents)
            and bool(node.own_files or self._batches_of(node))
        )

    def _batches_of(self, node: Node) -> list[AcceptedRows]:
        return [batch for batch in self._accepted.batches if batch.source in node.sources]

    def _digests(self, node: Node) -> list[str]:
        return [batch.digest for batch in self._batches_of(node)]

    def _is_watched(self, node: Node) -> bool:
        return any(above.unique_id in self._before.reading_outside for above in node.upstream)

    def _has_no_rows(self, node: Node) -> bool:
        """Only a shipped mart is known to make nothing from nothing."""
        if node.shipped and node.name in node.sources and any(map(self._is_foreign, node.sources)):
            return True
        if node.own_files or node.is_step or not node.sources:
            return False
        needed = (self._nodes[f"model.{PACKAGE}.{name}"] for name in node.meta.get("needs", ()))
        return not all(map(self._batches_of, (node, *needed)))

    def _is_foreign(self, source: str) -> bool:
        """A table of the analyst's that only shares its name with a shipped source."""
        alike = [
            n for n in self._nodes.values() if (n.kind, n.name) == ("source", source) and n.sources
        ]
        return any(
            given.entry["columns"].keys() - own.entry["columns"].keys()
            for own in alike
            for given in alike
            if given.shipped
        )

    def _store(self, node: Node) -> None:
        code, batches = node.code, self._digests(node)
        earlier = self._before.stored.get(node.unique_id)
        if earlier and not (
            (earlier.code, earlier.batches) == (code, batches[: len(earlier.batches)])
            and earlier.table.is_stored(self._root)
        ):
            earlier = None

        if earlier and earlier.batches == batches and not self._is_watched(node):
            table = earlier.table
        elif self._has_no_rows(node):
            declared = node.entry["columns"].items()
            types = {n: c["data_type"].upper().replace("STRING", "VARCHAR") for n, c in declared}
            table = Table(columns=tuple(types.items()))
        else:
            if earlier and self._is_watched(node):
                self._plan.perhaps_unchanged[node.unique_id] = earlier.table
            table = self._plan_output(node, earlier)
            kept = set(earlier.table.files() if earlier else ())
            self._plan.written[node.unique_id] = [f for f in table.files() if f not in kept]
            self._select(node)
        self._plan.state.stored[node.unique_id] = Stored(
            name=node.name, table=table, code=code, batches=batches
        )

    def _plan_output(self, node: Node, earlier: Stored | None) -> Table:
        stem, batches = f"data/marts/{node.name}-{secrets.token_hex(8)}", self._batches_of(node)
        # Later stages trust a key, and only a shipped one is sure to have its test.
        key = tuple(node.meta.get("key", ())) if node.shipped else ()
        table = Table(parts=(Part(path=f"{stem}.parquet"),), key=key)
        steps: dict[str, Any] = {"writes": [["", self._to(f"{stem}.parquet")]], "after": ""}
        # An analyst's SQL upstream might compare records, so it always gets them all.
        in_shares = "built_by" in node.meta and not node.has_own_sql
        done = len(earlier.batches) if earlier else 0

        if node.entry["config"]["materialized"] != "mart":
            rows = f"(from {node.relation})"
            self._plan.end[node.unique_id] = f"copy {rows} {self._to(f'{stem}.parquet')};"
        elif where := node.meta.get("rows_of_parent_where"):
            parent = self._plan.state.stored[node.parents[0].unique_id]
            table, steps["writes"] = parent.table.model_copy(update={"where": where}), []
        elif (
            in_shares
            and earlier
            and can_append(len(earlier.table.parts), batches[:done], batches[done:])
        ):
            table = self._plan_append(node, earlier, stem, steps)
        elif in_shares and (count := self._slices(node)) > 1:
            shares, paths = Shares(node), [f"{stem}-{n}.parquet" for n in range(count)]
            table = Table(parts=tuple(Part(path=path) for path in paths), key=key)
            steps["writes"] = [[shares.slice(n, count), self._to(p)] for n, p in enumerate(paths)]
            steps |= {"before": shares.begin(), "after": shares.end()}
        self._plan.marts[node.unique_id] = steps | {"rows": table.select(self._root)}
        return table

    def _plan_append(self, node: Node, earlier: Stored, stem: str, steps: dict[str, Any]) -> Table:
        shares, old = Shares(node), earlier.table
        part = Part(path=f"{stem}.parquet", replaces=f"{stem}-replaces.parquet")
        new = self._batches_of(node)[len(earlier.batches) :]
        replaced = f"copy ({shares.replaced_keys(self._root, old)}) {self._to(str(part.replaces))};"
        steps["before"] = shares.find_touched(self._root, old, new) + replaced + shares.begin()
        steps["writes"] = [[shares.touched(), self._to(part.path)]]
        steps["after"] = shares.end()
        steps["untested"] = Table(parts=(Part(path=part.path),)).select(self._root)
        return Table(parts=(*old.parts, part), key=old.key)

    def _to(self, path: str) -> str:
        return f"to {literal(self._root / path)} ({PARQUET_OPTIONS})"

    def _slices(self, node: Node) -> int:
        sorted_sources = node.meta.get("sorts", ())
        rows = sum(b.rows_loaded for b in self._accepted.batches if b.source in sorted_sources)
        return 1 + rows // (SLICE_ROWS_A_MB * self._workspace.settings.memory_limit_mb)

    def _select(self, node: Node) -> None:
        """Run a node, and whatever upstream of it is not stored."""
        plan = self._plan
        if node.kind == "source" or node.unique_id in plan.selected:
            return
        if node.kind == "snapshot":
            raise InputError(
                f"{node.file}: a refresh builds from the batches alone, so it cannot keep a "
                "snapshot's history. The raw views have every version of each record."
            )
        stored = plan.state.stored.get(node.unique_id)
        if stored and not node.is_step:
            plan.start[node.unique_id] = (
                f"create schema if not exists {identifier(node.entry['schema'])};"
                f"create view {node.relation} as {stored.table.select(self._root)};"
            )
            return
        plan.selected[node.unique_id] = node
        for parent in node.parents:
            self._select(parent)
