"""The batch log as monitoring reads it.

A delivery is one file or pull, known by its place in the load order. It keeps that place when it
is read again under an edited mapping, though it then becomes another batch.
"""

from collections.abc import Iterable, Sequence

from oncomart import database
from oncomart.files import read_json, write_json
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.studies.registry.model_versions import RECORD
from oncomart.tables import literal, read_parquet
from oncomart.workspace import Workspace


class Deliveries:
    def __init__(self, batches: Sequence[Batch]) -> None:
        self.batches = batches
        self.accepted = {batch.sequence: batch for batch in in_use(batches)}
        self.withdrawn = sorted({batch.sequence for batch in batches} - self.accepted.keys())


def sequences_of(batches: Sequence[Batch]) -> str:
    """A `from` item that gives each `source_batch_id` its `sequence`."""
    ids = literal(" ".join(batch.batch_id for batch in batches))
    places = literal(" ".join(str(batch.sequence) for batch in batches))
    return f"""(
        select unnest(string_split({ids}, ' ')) as source_batch_id,
            try_cast(unnest(string_split({places}, ' ')) as bigint) as sequence)"""


def is_among(column: str, sequences: Iterable[int]) -> str:
    listed = ", ".join(map(str, sorted(sequences)))
    return f"coalesce({column} in ({listed}), false)" if listed else "false"


def record_deliveries_of_versions(workspace: Workspace) -> None:
    """Upgrade from format 1, whose versions list only the batches of their training rows. Every
    delivery up to the last of those is taken to have come before training."""
    batches = read_log(workspace)
    with database.connect(workspace) as connection:
        for path in workspace.versions.glob(f"*/*/{RECORD}"):
            version, listed = read_json(path), path.with_name("batches.parquet")
            if "deliveries" in version or not listed.exists():
                continue
            [(last,)] = connection.execute(
                f"select coalesce(max(sequence), 0) from {read_parquet([listed])} "
                f"join {sequences_of(batches)} using (source_batch_id)"
            ).fetchall()
            before = {b.sequence for b in batches if b.sequence <= last and b.status != "held"}
            write_json(path, version | {"deliveries": sorted(before)})
