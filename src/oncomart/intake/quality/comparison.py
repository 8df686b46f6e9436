"""A batch beside the accepted rows, for the checks that query both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from oncomart.contracts.contract import Contract
from oncomart.database import Connection
from oncomart.intake.batch_log import Batch, in_use
from oncomart.intake.records.raw_rows import rows_of
from oncomart.tables import identifier
from oncomart.workspace import Workspace


@dataclass(frozen=True)
class Comparison:
    connection: Connection
    workspace: Workspace
    contracts: Mapping[str, Contract]
    batch: Batch
    log: Sequence[Batch]

    @property
    def contract(self) -> Contract:
        return self.contracts[self.batch.source]

    def others(self, source: str) -> list[Batch]:
        return [b for b in in_use(self.log, source) if b.sequence != self.batch.sequence]

    def rows(self, batches: Sequence[Batch], source: str | None = None) -> str:
        return rows_of(self.workspace, self.contracts[source or self.batch.source], batches)

    def one(self, query: str) -> tuple:
        return self.connection.sql(query).fetchall()[0]

    @cached_property
    def meets_known_ids(self) -> bool:
        """Most batches bring only new records, which one pass over the known ids shows."""
        id, others = rough(identifier(self.contract.key[0])), self.others(self.batch.source)
        known, new = self.rows(others), self.rows([self.batch])
        return self.one(f"select exists (from {known} where {id} in (select {id} from {new}))")[0]


def rough(id: str) -> str:
    """Far cheaper than the bare id, and equal wherever that is."""
    return f"lower(ltrim({id}::varchar, '0'))"
