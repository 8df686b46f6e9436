"""What a batch would do to the known records: overwrite them, remove them, or fail to join."""

from collections.abc import Iterator, Sequence

from oncomart.contracts.contract import OWNER_COLUMNS, Column, load_contracts
from oncomart.contracts.ids import PATIENT
from oncomart.database import connect
from oncomart.intake.batch_log import Batch, Check
from oncomart.intake.mapping.applying import BY_ROW_NUMBER
from oncomart.intake.quality.batch_checks import bounded, run_checks
from oncomart.intake.quality.comparison import Comparison
from oncomart.intake.quality.identity_checks import keeping_both, owners, spellings
from oncomart.intake.records import standing
from oncomart.intake.records.joins import count_join, joins_of
from oncomart.intake.records.raw_rows import columns_given, listed, same_key
from oncomart.tables import identifier
from oncomart.workspace import Workspace

FEWEST = 5
_MANY = 20
_COMPARED_RECORDS = 50_000
# More than a slip of one digit, or a day and month that changed places.
_OTHER_BIRTH = r"""damerau_levenshtein(old_{n}::varchar, new_{n}::varchar) > 1
    and regexp_replace(old_{n}::varchar, '(-\d+)(-\d+)', '\2\1') <> new_{n}::varchar"""


def record_checks(
    workspace: Workspace, batch: Batch, log: Sequence[Batch], *, only_identity: bool = False
) -> tuple[Check, ...]:
    contracts = load_contracts(workspace)
    if batch.source not in contracts:
        return ()
    with connect(workspace) as connection:
        connection.execute("set parquet_metadata_cache = true")
        case = Comparison(connection, workspace, contracts, batch, log)
        identity = {"key_owner": owners(case), "id_spelling": spellings(case)}
        others = {"cleared": _overwritten(case), "removed": _removed(case), "join": _joins(case)}
        return run_checks(identity if only_identity else identity | others)


def allowed_changes(of: int, among_all: int) -> float:
    """How many of `of` values may change before it is much: a tenth if they are many, or a
    quarter of all that the source knows. A handful pass, unless they are most of it."""
    return min(max(_MANY - 1, of / 10), max(FEWEST - 1, among_all / 4), max(2, among_all / 2))


def _overwritten(case: Comparison) -> Iterator[Check]:
    """Values that the batch would clear or reverse, and records that it would replace whole."""
    contract = case.contract
    earlier = [b for b in case.others(contract.name) if b.sequence < case.batch.sequence]
    given = columns_given(earlier) & {*case.batch.columns}
    columns = [c for c in contract.columns.values() if c.name in given and not c.derived_from]
    # Which slot a further diagnosis is in says nothing.
    later_codes = [column for column in columns if column.code][1:]
    columns = [c for c in columns if c.name not in contract.key and c not in later_codes]
    if not columns or not case.meets_known_ids or not (share := _pair_up(case, columns, earlier)):
        return
    counts = ", ".join(
        f"[count(old_{n}), count(old_{n}) filter (new_{n} is null),"
        f" count(*) filter (old_{n} <> new_{n})]"
        for n in range(len(columns))
    )
    found = case.one(f"select {counts} from pairs")
    for column, (known, cleared, changed) in zip(columns, found, strict=True):
        reversible = column.outcome or column.values or column.data_type == "boolean"
        for verb, check, count in (
            ("clear", "cleared", round(cleared / share)),
            ("change", "reversed", round(changed / share) if reversible else 0),
        ):
            if count > 1:
                of, among_all = round(known / share), _known_values(case, column, earlier)
                allowed = allowed_changes(of, among_all)
                if verb == "clear" and count == of and (column.outcome or column.known_later):
                    allowed = min(allowed, FEWEST - 1, among_all - 1)  # a column left blank
                alarm = f"it would {verb} {column.name} in {count:,} of {of:,} known records"
                yield bounded(check, column.name, count, None, allowed, alarm)
    yield from _strangers(case, columns)


def _pair_up(case: Comparison, columns: list[Column], earlier: list[Batch]) -> float:
    """Make the table `pairs`, of each known record's values before and after. Returns the
    share of a large batch's records that it holds, or 0 if none was known."""
    contract, key = case.contract, listed(case.contract.key)
    one_in = 1 + case.batch.rows_loaded // _COMPARED_RECORDS

    names = list(enumerate(column.name for column in columns))
    new = ", ".join(f"{standing.last_cell(name, [case.batch])} as new_{n}" for n, name in names)
    old = ", ".join(f"{standing.known_value(name, earlier)} as old_{n}" for n, name in names)
    [(pairs,)] = case.connection.execute(f"""
        create or replace temp table pairs as
        with new as materialized (
            select {key}, {new} from {case.rows([case.batch])}
            where hash({key}) % {one_in} = 0 group by all
        ),
        history as (
            select *, {standing.came_in(earlier)} over (partition by {key}) as _came
            from {case.rows(earlier)} as given
            semi join new on {same_key(contract, "given", "new")}
        ),
        old as (select {key}, {old} from history where _came is not null group by all)
        select new.*, old.* exclude ({key})
        from new inner join old on {same_key(contract, "new", "old")}""").fetchall()
    return 1 / one_in if pairs else 0


def _known_values(case: Comparison, column: Column, earlier: list[Batch]) -> int:
    return case.one(f"""
        select count(distinct hash({listed(case.contract.key)})) from {case.rows(earlier)}
        where {identifier(column.name)} is not null""")[0]


def _strangers(case: Comparison, columns: list[Column]) -> Iterator[Check]:
    """Other people show in that nearly every measure differs, where a correction leaves most as
    they were. A record with the same patient or site, or from the same database, is no clash:
    only many such records raise the alarm."""
    measures, births, traits, owners = [], [], [], []
    for n, column in enumerate(columns):
        is_settled = not (column.outcome or column.known_later)
        if column.name in OWNER_COLUMNS:
            owners.append(n)
        elif column.name.startswith("birth_"):
            births.append(n)
        elif column.data_type in ("double", "date") and is_settled:
            measures.append(n)
        else:
            traits.append(n)
    if not measures and not births:
        return

    def tally(numbers: list[int], condition: str) -> str:
        return "0" + "".join(f" + coalesce({condition.format(n=n)}, false)::int" for n in numbers)

    same, other = "old_{n} = new_{n}", "old_{n} <> new_{n}"
    pulls = {batch.is_pulled and batch.mapping for batch in case.others(case.batch.source)}
    key = [case.contract.columns[name] for name in case.contract.key]
    # A key of patient and day, as a laboratory result has, itself says whose the record is.
    is_dated = PATIENT in case.contract.key and any(c.data_type in ("double", "date") for c in key)
    all_owned = is_dated or pulls == {case.batch.mapping}
    of, unlike, clashing, beyond_doubt, alike = case.one(f"""
        with tallies as (
            select
                {tally(measures + 2 * births, same)} as same,
                {tally(measures + 2 * births, other)} as other,
                {tally(measures, other)} + 2 * ({tally(births, _OTHER_BIRTH)}) as unexplained,
                least(1, {tally(traits, other)}) as other_trait,
                {all_owned} or {tally(owners, same)} > 0 as is_owned
            from pairs
        )
        select
            count(*),
            count(*) filter (other >= greatest(2, 2 * same)),
            count(*) filter (
                not is_owned and unexplained >= 2 * same and unexplained + other_trait >= 2),
            count(*) filter (not is_owned and same = 0 and unexplained + other_trait >= 3),
            count(*) filter (2 * same > other)
        from tallies""")
    count = max(unlike, clashing)
    allowed = 0 if beyond_doubt or clashing > alike else max(FEWEST - 1, of / 2)
    alarm = (
        f"{count:,} of its {of:,} known records differ in nearly every measure, as if they "
        f"were other people's. {keeping_both(case)}"
    )
    yield bounded("other_records", None, count, None, allowed, alarm)


def _removed(case: Comparison) -> Iterator[Check]:
    contract, others = case.contract, case.others(case.batch.source)
    earlier = [b for b in others if b.sequence < case.batch.sequence]
    covered = [b for b in earlier if b.scope and b.scope == case.batch.scope]
    if not covered:
        return
    standing.find_absent(case.connection, case.workspace, contract, earlier)
    case.connection.execute("create or replace temp table absent_before as from absent")
    standing.find_absent(case.connection, case.workspace, contract, [*earlier, case.batch])
    (count,) = case.one(f"""
        select count(*) from absent
        anti join absent_before on {same_key(contract, "absent", "absent_before")}
        where _removed_by is not null""")
    of = max(count, covered[-1].rows_loaded)
    if case.batch.origins.get(contract.key[0]) == BY_ROW_NUMBER:
        count = max(0, count - case.batch.rows_loaded)  # each such file replaces the last
    alarm = f"it would remove {count:,} of the {of:,} records of the last complete file"
    allowed = allowed_changes(of, of) if case.batch.rows_loaded else 0
    if any(reason.column_name == contract.key[0] for reason in case.batch.reasons):
        alarm, allowed = f"{alarm}, and some of its own ids cannot be read", 0
    yield bounded("removed", None, count, None, allowed, alarm)


def _joins(case: Comparison) -> Iterator[Check]:
    """A batch's rows should find their parents, and a source's first parents their rows."""
    source, new = case.batch.source, case.rows([case.batch])
    for join in joins_of(case.contracts):
        child, parent = join.child.name, join.parent.name
        if source == child and (parents := case.others(parent)):
            counts = count_join(case.connection, join, new, case.rows(parents, parent))
            lost, of, other = counts.rows_without_parent, counts.rows, parent
        elif source == parent and not case.others(parent) and (rows := case.others(child)):
            counts = count_join(case.connection, join, case.rows(rows, child), new)
            if 2 * counts.rows_without_parent <= counts.rows:
                continue  # most patients may rightly have no laboratory result
            lost, of, other = counts.parents_without_rows, counts.parents, child
        else:
            continue
        alarm = (
            f"{lost:,} of its {of:,} records match nothing in {other} by "
            f"{' and '.join(join.columns)}. It is let in by itself if their match is loaded"
        )
        yield bounded("join", other, lost, None, max(FEWEST - 1, of / 2), alarm)
