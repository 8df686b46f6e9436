"""Which deliveries are overdue, by the `expect_every_days` of their mapping or pull."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.mapping.mapping_file import load_mapping
from oncomart.intake.pull_file import load_pull, pull_files
from oncomart.workspace import Workspace


class Supply(NamedTuple):
    source: str
    file: str  # the mapping or pull
    every_days: float
    last: datetime  # when it last brought anything new


def overdue(workspace: Workspace, now: datetime) -> list[Supply]:
    supplies = _supplies(workspace, read_log(workspace))
    return [one for one in supplies if (now - one.last) / timedelta(days=1) > one.every_days]


def _supplies(workspace: Workspace, log: Sequence[Batch]) -> Iterator[Supply]:
    # Reading a file anew is no delivery: only the first batch of each place in the order is.
    came = {batch.sequence: batch.loaded_at for batch in reversed(log)}
    batches = [batch for batch in log if batch.status != "withdrawn"]

    def last(of: Sequence[Batch]) -> datetime:
        return datetime.fromisoformat(max(came[b.sequence] for b in of)).replace(tzinfo=UTC)

    for path in pull_files(workspace):
        with suppress(InputError):  # the refresh reports it
            pull, file = load_pull(path), workspace.relative(path)
            if days := pull.whole_mapping.expect_every_days:
                own = [batch for batch in batches if batch.mapping == file]
                written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                yield Supply(pull.source, file, days, last(own) if own else written)

    # Copies of one mapping in one folder, as when each is named after its file, are one supply.
    by_file = {(b.source, b.mapping): b for b in batches if b.mapping and not b.is_pulled}
    for latest in {(b.source, _folder(b), b.recipe): b for b in by_file.values()}.values():
        path, days = workspace.root / str(latest.mapping), latest.expect_every_days
        own = [batch for batch in batches if batch.source == latest.source]
        if path.is_file():  # else it was renamed, and any of the source's files may be its own
            with suppress(InputError, OSError):
                days = load_mapping(path).expect_every_days
            same = _folder(latest), latest.recipe
            own = [b for b in own if b.mapping == latest.mapping or (_folder(b), b.recipe) == same]
        if days:
            yield Supply(latest.source, str(latest.mapping), days, last(own))


def _folder(batch: Batch) -> Path:
    return Path(batch.mapping or "").parent
