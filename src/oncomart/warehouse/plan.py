"""Deciding what dbt must build, and where each result goes."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from oncomart.errors import InputError
from oncomart.intake.records.accepted import AcceptedRows
from oncomart.tables import Part, Table, identifier, literal
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.state import State, Stored, is_intact
from oncomart.workspace import Workspace

# Each part with replaced keys costs its readers a join, so a longer mart is written afresh.
MAX_PARTS = 24
# Appending holds the new records in memory: past both of these, a rebuild is cheaper.
APPEND_ROWS, APPEND_SHARE = 250_000, 0.1
# When a sort fills DuckDB's memory, writing its result can take five times as long.
SLICE_ROWS_A_MB = 1_400


@dataclass
class Plan:
    """`state` is what will hold once the `selected` nodes have run."""

    state: State = field(default_factory=State)
    selected: dict[str, Node] = field(default_factory=dict)
    # Read by the macros: a query for each table that is not built, and a place for each that is.
    stored: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)


def can_append(earlier: Stored, batches: list[AcceptedRows]) -> bool:
    """True if the only change is a few rows that were loaded after all the others."""
    old, new = batches[: len(earlier.batches)], batches[len(earlier.batches) :]
    if _digests(old) != earlier.batches or not 0 < len(earlier.table.parts) < MAX_PARTS:
        return False
    most = max(APPEND_ROWS, APPEND_SHARE * sum(batch.rows_loaded for batch in batches))
    return sum(batch.rows_loaded for batch in new) <= most


def _digests(batches: list[AcceptedRows]) -> list[str]:
    return [batch.digest for batch in batches]


class Planner:
    def __init__(
        self,
        workspace: Workspace,
        nodes: dict[str, Node],
        batches: list[AcceptedRows],
        before: State,
    ) -> None:
        self._workspace = workspace
        self._nodes = nodes
        self._batches = batches
        self._before = before
        self._plan = Plan()
        self._kept: set[str] = set()

    def plan(self, wanted: Collection[str]) -> Plan:
        """Build each table whose code or batches changed, and run each test that has not passed
        on these. The shipped unit tests judge only shipped code, so a refresh leaves them out."""
        state = self._plan.state
        for node in self._storable():
            if node.kind == "model" and node.parsed.schema != "marts":
                state.optional_models.append(node.name)
                if node.name not in wanted:
                    continue
            self._store(node)
        for node in self._nodes.values():
            if node.kind == "test" or (node.kind == "unit_test" and not node.shipped):
                inputs = (
                    node.code,
                    _digests(self._batches_of(node)) if node.kind == "test" else [],
                )
                state.passed_tests[node.unique_id] = inputs
                passed = self._before.passed_tests.get(node.unique_id) == inputs
                if not passed and not self._has_no_rows(node):
                    self._select(node)
        return self._plan

    def _storable(self) -> list[Node]:
        """Seeds and models, parents first. One of the analyst's hides a shipped one's name."""
        nodes = [
            node
            for node in self._nodes.values()
            if node.kind in ("seed", "model") and not node.parsed.is_ephemeral
        ]
        own_names = {node.name for node in nodes if not node.shipped}
        return [node for node in nodes if not (node.shipped and node.name in own_names)]

    def _batches_of(self, node: Node) -> list[AcceptedRows]:
        return [batch for batch in self._batches if batch.source in node.sources]

    def _has_no_rows(self, node: Node) -> bool:
        """Only shipped SQL is known to make nothing from nothing."""
        return not node.own_files and bool(node.sources) and not self._batches_of(node)

    def _store(self, node: Node) -> None:
        batches = _digests(self._batches_of(node))
        earlier = self._before.stored.get(node.unique_id)
        if earlier and not (
            earlier.code == node.code and is_intact(self._workspace, earlier.table)
        ):
            earlier = None

        if earlier and earlier.batches == batches:
            table = earlier.table
            self._kept.add(node.unique_id)
        elif self._has_no_rows(node) and node.parsed.contract.enforced:
            columns = node.parsed.columns.values()
            types = (c.data_type.upper().replace("STRING", "VARCHAR") for c in columns)
            table = Table(columns=tuple(zip(node.parsed.columns, types, strict=True)))
            self._kept.add(node.unique_id)
        elif where := node.parsed.config.meta.get("rows_of_parent_where"):
            parent = self._plan.state.stored[node.parents[0]]
            table = parent.table.model_copy(update={"where": where})
            all_rows = table.select(self._workspace.root)
            self._plan.outputs[node.unique_id] = {
                "files": [],
                "append": None,
                "all_rows": all_rows,
            }
            self._select(node)
        else:
            table = self._plan_output(node, earlier)
            self._select(node)
        self._plan.state.stored[node.unique_id] = Stored(
            name=node.name, table=table, code=node.code, batches=batches
        )

    def _plan_output(self, node: Node, earlier: Stored | None) -> Table:
        root, batches = self._workspace.root, self._batches_of(node)
        stem = f"data/marts/{node.name}-{secrets.token_hex(8)}"
        meta = node.parsed.config.meta
        # Later stages trust a key, and only a shipped one is sure to have its test.
        key = tuple(meta.get("key", ())) if node.shipped else ()
        paths = [f"{stem}.parquet", *(f"{stem}-{n}.parquet" for n in range(1, self._slices(node)))]
        table = Table(parts=tuple(Part(path=path) for path in paths), key=key)
        output: dict[str, Any] = {"files": [literal(root / p) for p in paths], "append": None}

        if key and meta.get("appends") and earlier and can_append(earlier, batches):
            new_rows, columns = table.select(root), ", ".join(map(identifier, key))
            part = Part(path=f"{stem}.parquet", replaces=f"{stem}-replaces.parquet")
            table = Table(parts=(*earlier.table.parts, part), key=key)
            output["append"] = {
                "after_sequence": batches[len(earlier.batches) - 1].sequence,
                "new_rows": new_rows,
                "file": literal(root / f"{stem}-replaces.parquet"),
                "replaced_keys": f"select {columns} from ({earlier.table.select(root)}) "
                f"semi join ({new_rows}) using ({columns})",
                "passed_tests": [
                    test
                    for test, (code, _) in self._before.passed_tests.items()
                    if test in self._nodes and self._nodes[test].code == code
                ],
            }
        self._plan.outputs[node.unique_id] = {**output, "all_rows": table.select(root)}
        return table

    def _slices(self, node: Node) -> int:
        """An analyst's SQL upstream might compare patients, so it always gets them all."""
        if any(not file.endswith(".csv") for file in node.own_files):
            return 1
        source = node.parsed.config.meta.get("sliced_source")
        rows = sum(batch.rows_loaded for batch in self._batches if batch.source == source)
        return 1 + rows // (SLICE_ROWS_A_MB * self._workspace.settings.memory_limit_mb)

    def _select(self, node: Node) -> None:
        """Run a node, and whatever upstream of it is not stored."""
        if node.kind == "source" or node.unique_id in self._plan.selected:
            return
        if node.kind == "snapshot":
            raise InputError(
                f"{node.file}: a refresh builds from the batches alone, so it cannot keep a "
                "snapshot's history. The raw views have every version of each record."
            )
        if node.unique_id in self._kept:
            table = self._plan.state.stored[node.unique_id].table
            self._plan.stored[node.unique_id] = table.select(self._workspace.root)
            return
        self._plan.selected[node.unique_id] = node
        for parent in node.parents:
            self._select(self._nodes[parent])
