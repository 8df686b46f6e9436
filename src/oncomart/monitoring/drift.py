"""Whether new batches look like those that a study's live model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from oncomart import database
from oncomart.files import fingerprint
from oncomart.scoring.draft import Derived, Draft, unseen_rows
from oncomart.studies.study_file import Study
from oncomart.tables import Table, identifier, literal

COLUMNS = (
    ("study", "VARCHAR"),
    ("kind", "VARCHAR"),  # input or score
    ("name", "VARCHAR"),
    ("batch_id", "VARCHAR"),
    ("sequence", "BIGINT"),
    ("batches", "BIGINT"),  # how many were pooled, up to and including this one
    ("n", "BIGINT"),
    ("reference_n", "BIGINT"),
    ("median", "DOUBLE"),
    ("reference_median", "DOUBLE"),
    ("missing_share", "DOUBLE"),
    ("reference_missing_share", "DOUBLE"),
    ("stability_index", "DOUBLE"),
    ("p_value", "DOUBLE"),
    ("shifted", "BOOLEAN"),
    ("reason", "VARCHAR"),
)
_COUNT_COLUMNS = (
    ("batch_id", "VARCHAR"),
    ("name", "VARCHAR"),
    ("number", "DOUBLE"),
    ("level", "VARCHAR"),
    ("n", "BIGINT"),
)
MIN_ROWS = 200  # a smaller batch is pooled with those before it
# A shift must be both large and beyond chance. Every input is tested every night, so the
# p-value is strict.
LARGE_INDEX = 0.1
BEYOND_CHANCE = 1e-4


@dataclass(frozen=True)
class Watched:
    """Columns of a study's scores, or of its table where the `cohort` is given."""

    kind: str
    model: str
    table: Table
    names: Sequence[str]
    cohort: Study | None = None


def drift(
    draft: Draft, study: str, watched: Watched, trained_on: Sequence[str], later: dict[str, int]
) -> Table:
    """`later` gives the load order of the batches to compare with those `trained_on`."""
    counts = _counts(draft, f"counts/{study}/{watched.kind}", watched)
    return draft.derive(
        f"drift/{study}/{watched.kind}",
        [counts, sorted(trained_on), later],
        lambda: draft.write_records(
            COLUMNS,
            [
                {"study": study, "kind": watched.kind, **record}
                for record in _compare(draft, counts, trained_on, later)
            ],
        ),
    )


def _counts(draft: Draft, name: str, watched: Watched) -> Table:
    """Rows by batch, column and value. A batch is counted once, as it arrives: later, a file of
    outcomes takes its examined patients away, and those that remain are no fair sample."""
    conditions = [step.where for step in watched.cohort.include] if watched.cohort else []
    stamp = fingerprint(watched.model, watched.names, conditions)
    known = draft.before.get(name)
    if known is None or known.stamp != stamp:
        known = Derived(table=Table(columns=_COUNT_COLUMNS))
    unseen = unseen_rows(known.source, watched.table)
    counts = known.table
    if unseen.parts and watched.cohort:
        from oncomart.studies.cohort.records import holds, open_records

        own = next(iter(watched.cohort.tables_read(draft.tables)))
        with open_records(
            draft.workspace, watched.cohort, {**draft.tables, own: unseen}
        ) as records:
            rows = f"{records.source} where {' and '.join(['true', *map(holds, conditions)])}"
            in_study = replace(draft, connection=records.connection)
            counts = _add_counts(in_study, counts, rows, watched.names)
    elif unseen.parts:
        rows = f"{draft.rows(unseen)} where probability is not null"
        counts = _add_counts(draft, counts, rows, watched.names)
    draft.after[name] = Derived(table=counts, source=watched.table, stamp=stamp)
    return counts


def _add_counts(draft: Draft, counts: Table, rows: str, names: Sequence[str]) -> Table:
    columns = ", ".join(map(identifier, names))
    types = database.columns_of(draft.connection, f"select {columns} from {rows}")
    return draft.write(f"""
        with counted as (from {draft.rows(counts)}),
        patterns as (select source_batch_id, {columns}, count(*) as _rows from {rows} group by all),
        cells as (
            select source_batch_id as batch_id, _rows,
                unnest([{", ".join(map(_cell, names, types.values()))}]) as cell
            from patterns where source_batch_id not in (select batch_id from counted)
        )
        from counted union all
        select batch_id, cell.name, cell.number, cell.level, sum(_rows)::bigint
        from cells where batch_id is not null group by all""")


def _cell(name: str, kind: str) -> str:
    """Numbers keep three significant digits, which bounds the size of the counts."""
    number, level = "null::double", f"{identifier(name)}::varchar"
    if any(word in kind for word in ("INT", "DOUBLE", "FLOAT", "DECIMAL")):
        number, level = f"printf('%.2e', {identifier(name)}::double)::double", "null::varchar"
    return f"{{name: {literal(name)}, number: {number}, level: {level}}}"


def _compare(
    draft: Draft, counts: Table, trained_on: Sequence[str], later: dict[str, int]
) -> list[dict[str, Any]]:
    present = {
        batch for (batch,) in draft.fetch(f"select distinct batch_id from {draft.rows(counts)}")
    }
    batches = sorted(present & later.keys(), key=later.__getitem__)
    if not batches:
        return []
    import numpy as np

    position = dict.fromkeys(trained_on, 0) | {b: i + 1 for i, b in enumerate(batches)}
    records = []
    for name, cells in draft.fetch(f"""
            select name, list((batch_id, number, level, n)) from {draft.rows(counts)}
            group by name order by name"""):
        values = sorted({cell[1:3] for cell in cells}, key=str)
        column = {value: index for index, value in enumerate(values)}
        table = np.zeros((len(batches) + 1, len(values)))
        for batch, number, level, n in cells:
            if batch in position:
                table[position[batch], column[number, level]] += n
        numbers = np.array([number for number, _ in values], dtype=float)
        missing = np.array([value == (None, None) for value in values])
        for last, batch in enumerate(batches, start=1):
            sizes = np.cumsum(table[last:0:-1].sum(axis=1))
            pooled = min(int(np.count_nonzero(sizes < MIN_ROWS)) + 1, last)
            recent = table[last - pooled + 1 : last + 1].sum(axis=0)
            label = {"name": name, "batch_id": batch, "sequence": later[batch], "batches": pooled}
            records.append(label | _figures(numbers, missing, table[0], recent))
    return records


def _figures(numbers: Any, missing: Any, reference: Any, recent: Any) -> dict[str, Any]:
    import numpy as np

    from oncomart.stats.descriptive import quantiles
    from oncomart.stats.shift import shift_between
    from oncomart.stats.types import NotEstimable

    figures: dict[str, Any] = {}
    numeric = ~np.isnan(numbers)
    for prefix, counts in (("", recent), ("reference_", reference)):
        figures[f"{prefix}n"] = int(counts.sum())
        if counts.any():
            figures[f"{prefix}missing_share"] = float(counts[missing].sum() / counts.sum())
        if counts[numeric].any():
            figures[f"{prefix}median"] = float(
                quantiles(numbers[numeric], counts[numeric], [0.5])[0]
            )
    try:
        shift = shift_between(reference, recent, values=numbers if numeric.any() else None)
    except NotEstimable as reason:
        return figures | {"shifted": False, "reason": str(reason)}
    shifted = shift.stability_index >= LARGE_INDEX and shift.p_value < BEYOND_CHANCE
    return figures | shift._asdict() | {"shifted": shifted}
