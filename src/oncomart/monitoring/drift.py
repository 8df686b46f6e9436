"""Whether the records seen since a study's live model was trained look like those seen before."""

from collections.abc import Collection, Iterator
from typing import Any

from oncomart.monitoring.deliveries import Deliveries, is_among
from oncomart.monitoring.monitoring_tables import DRIFT
from oncomart.monitoring.sightings import INPUT, input_columns, latest
from oncomart.scoring.draft import Draft
from oncomart.scoring.first_scores import same_record
from oncomart.studies.registry.model_versions import Live
from oncomart.tables import Table, identifier, literal

SCORE = "probability"
MIN_ROWS = 200  # a smaller delivery is pooled with the small ones before it
# A shift must be both large and beyond chance. Every input is tested every night, so the
# p-value is strict.
LARGE_INDEX = 0.1
BEYOND_CHANCE = 1e-4
_POOL = "name, sequence, arrival, batches, n"  # a row stands for as long as these do
_TRAINING = -1  # stands for the sequence of all that was seen before training


def drift(
    draft: Draft,
    study: str,
    live: Live,
    seen: Table,
    scores: Table,
    deliveries: Deliveries,
    before_training: Collection[int],
) -> Table:
    earlier = deliveries.accepted.keys() & before_training
    later = {place: b for place, b in deliveries.accepted.items() if place not in before_training}
    if not (later and seen.parts):
        return Table(columns=DRIFT.columns)
    name = f"drift/{study}"

    def counts(sequences: Collection[int], label: str) -> str:
        rows = latest(draft, seen, is_among("sequence", sequences))
        return _counts(draft, rows, label, input_columns(seen), scores)

    reference = draft.derive(
        f"{name}/reference",
        [live.version, live.model, sorted(earlier), seen.columns],
        lambda: draft.write(counts(earlier, str(_TRAINING))),
    )

    def compare() -> Table:
        order = draft.fetch(f"""
            select sequence from {draft.rows(seen)} where {is_among("sequence", later)}
            group by sequence order by min(night), sequence""")
        kept = Table(columns=DRIFT.columns)
        if draft.before.get(f"{name}/reference") == draft.after[f"{name}/reference"]:
            kept = draft.before[name].table
        known = draft.fetch(f"select batch_id, {_POOL} from {draft.rows(kept)}")
        if not {row[0] for row in known} <= {*batch_ids}:
            known = []  # a delivery that has gone was in other deliveries' pools
        outdated = {row[1:] for row in known}
        every = f"from {draft.rows(reference)} union all {counts(later, 'sequence')}"
        label = {"study": study, "model": live.model, "model_version": live.version}
        records = [
            record | label | {"batch_id": later[record["sequence"]].batch_id}
            for record in _compare(draft, every, [place for (place,) in order], outdated)
        ]
        rows = f"from {draft.rows(draft.write_records(DRIFT.columns, records))}"
        if known:
            gone = ", ".join(literal(f"{sequence} {own}") for own, sequence, *_ in outdated)
            still = f"sequence || ' ' || name not in ({gone})" if gone else "true"
            rows += f" union all by name from {draft.rows(kept)} where {still}"
        return draft.write(f"from ({rows}) order by name, arrival")

    batch_ids = [batch.batch_id for batch in later.values()]
    return draft.derive(name, [reference, seen, batch_ids], compare)


def _counts(draft: Draft, seen: str, label: str, inputs: dict[str, str], scores: Table) -> str:
    """Records by delivery, name and value. A record that has no score is left out of that count."""
    kinds = inputs | {SCORE: "DOUBLE"}
    cells = ", ".join(_cell(name, kind) for name, kind in kinds.items())
    return f"""
        select sequence, cell.name, cell.number, cell.level, sum(n)::double as n
        from (
            select sequence, n, unnest([{cells}]) as cell
            from (
                select {label}::bigint as sequence, {", ".join(map(identifier, kinds))},
                    count(*) as n
                from {seen} as seen
                left join {draft.rows(scores)} as scored on {same_record("seen", "scored")}
                group by all))
        where cell.name <> '{SCORE}' or cell.number is not null
        group by all"""


def _cell(name: str, kind: str) -> str:
    """Numbers keep three significant digits, which bounds the size of the counts."""
    column = identifier(name)
    number, level = "null::double", f"{column}::varchar"
    if any(word in kind for word in ("INT", "DOUBLE", "FLOAT", "DECIMAL")):
        number, level = f"printf('%.2e', {column}::double)::double", "null::varchar"
    return f"{{name: {literal(name.removeprefix(INPUT))}, number: {number}, level: {level}}}"


def _compare(
    draft: Draft, counts: str, order: list[int], known: set[tuple[Any, ...]]
) -> Iterator[dict[str, Any]]:
    """A record for each name and delivery whose pool is not `known`. Those that are, it takes out
    of that set, which leaves the outdated ones."""
    import numpy as np

    cells = draft.connection.execute(f"""
        select name, sequence, n, coalesce(number, 'nan') as number,
            number is null and level is null as missing,
            dense_rank() over (partition by name order by number, level) - 1 as value
        from ({counts})""").fetchnumpy()
    places = np.array([_TRAINING, *order])
    by_place = np.argsort(places)
    row = by_place[np.searchsorted(places, cells["sequence"], sorter=by_place)]
    for name in sorted(set(cells["name"])):
        own = cells["name"] == name
        value = cells["value"][own]
        table = np.zeros((len(places), value.max() + 1))
        numbers, missing = np.zeros(table.shape[1]), np.zeros(table.shape[1], bool)
        table[row[own], value] = cells["n"][own]
        numbers[value], missing[value] = cells["number"][own], cells["missing"][own]
        sizes = table.sum(axis=1).tolist()
        for pool in _pools(sizes):
            sequence = order[pool[0] - 1]
            same = (name, sequence, pool[0], len(pool), sum(sizes[each] for each in pool))
            if same in known:
                known.remove(same)
                continue
            yield _figures(numbers, missing, table[0], table[pool].sum(axis=0)) | {
                "kind": "score" if name == SCORE else "input",
                "name": name,
                "sequence": sequence,
                "arrival": pool[0],
                "batches": len(pool),
            }


def _pools(sizes: list[float]) -> Iterator[list[int]]:
    """For each delivery, itself and those that it is judged with. A large one joins no pool, so
    that its shift is never laid at the door of the small one after it."""
    small: list[int] = []
    total = 0.0
    for position, size in enumerate(sizes):
        if position and size >= MIN_ROWS:
            yield [position]
        elif position and size:
            small, total = [position, *small], total + size
            while total - sizes[small[-1]] >= MIN_ROWS:
                total -= sizes[small.pop()]
            yield list(small)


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
