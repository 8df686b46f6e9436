"""Refusing a contract that would give stored values another meaning."""

from collections.abc import Sequence

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.units import conversion
from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch
from oncomart.intake.batch_messages import some
from oncomart.tables import identifier, read_parquet
from oncomart.workspace import Workspace


def require_same_meaning(
    workspace: Workspace, contract: Contract, batches: Sequence[Batch]
) -> None:
    """A new type is allowed if every stored value is the same in it. A new unit is not."""
    stored = [batch for batch in batches if batch.parts]
    # Batches that were loaded under the same rules have the same type and unit in each column.
    kinds = {(batch.contract, batch.columns, *batch.types.values()): batch for batch in stored}
    for name, column in contract.columns.items():
        for unit in {batch.units[name] for batch in kinds.values() if name in batch.units}:
            change = conversion(unit, [column.unit] if column.unit else [])
            if change and change.factor != 1:
                cause = f"is now in {column.unit}, but its stored values are in {unit}"
                old = [batch for batch in stored if batch.units.get(name) == unit]
                raise _refusal(contract, name, cause, [batch.batch_id for batch in old])
        for kind in {b.types[name] for b in kinds.values() if name in b.types} - {column.data_type}:
            old = [batch for batch in stored if batch.types.get(name) == kind]
            if changed := _changed_by_cast(workspace, column, kind, old):
                cause = (
                    f"is now {column.data_type}, which would change {sum(changed.values()):,} "
                    f"of the values that were stored as {kind}"
                )
                raise _refusal(contract, name, cause, sorted(changed))


def _changed_by_cast(
    workspace: Workspace, column: Column, kind: str, batches: list[Batch]
) -> dict[str, int]:

    from oncomart.database import connect

    cell = identifier(column.name)
    files = read_parquet(workspace.root / part for batch in batches for part in batch.parts)
    with connect(workspace) as connection:
        counts = connection.sql(f"""
            select _batch_id, count(*) from {files}
            where try_cast(try_cast({cell} as {column.data_type}) as {kind}) is distinct from {cell}
            group by all""")
        return dict(counts.fetchall())


def _refusal(contract: Contract, name: str, cause: str, batch_ids: list[str]) -> InputError:
    return InputError(
        f"The contract of {contract.name}, column {name}: it {cause}. Change it back, or withdraw "
        f"these batches and `ingest` their files again: {some(batch_ids)}."
    )
