"""Judging a batch against the records that are already known."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from oncomart.contracts.contract import OWNER_COLUMNS, Column, Contract
from oncomart.contracts.ids import PATIENT, bare_id_sql
from oncomart.database import Connection
from oncomart.intake.batch_log import Batch, Check, in_use
from oncomart.intake.mapping.applying import BY_ROW_NUMBER
from oncomart.intake.quality.batch_checks import bounded
from oncomart.intake.records import standing
from oncomart.intake.records.joins import count_join, joins_of
from oncomart.intake.records.raw_rows import LOAD_ORDER, from_file_with, listed, rows_of, same_key
from oncomart.tables import identifier
from oncomart.workspace import Workspace

FEWEST = 5
_MANY = 20
_COMPARED_RECORDS = 50_000


def allowed_changes(of: int, among_all: int) -> float:
    """How many of `of` values may change before it is much: a tenth if they are many, or a
    quarter of all that the source knows. A handful of corrections always pass."""
    return min(max(_MANY - 1, of / 10), max(FEWEST - 1, among_all / 4))


@dataclass(frozen=True)
class RecordChecks:
    connection: Connection
    workspace: Workspace
    contracts: Mapping[str, Contract]
    batch: Batch
    log: Sequence[Batch]

    def all(self) -> dict[str, Iterator[Check]]:
        return {
            "key_owner": self._owners(),
            "id_spelling": self._spellings(),
            "cleared": self._overwritten(),
            "removed": self._removed(),
            "join": self._joins(),
        }

    @property
    def _contract(self) -> Contract:
        return self.contracts[self.batch.source]

    def _others(self, source: str) -> list[Batch]:
        return [b for b in in_use(self.log, source) if b.sequence != self.batch.sequence]

    def _rows(self, batches: Sequence[Batch], source: str | None = None) -> str:
        return rows_of(self.workspace, self.contracts[source or self.batch.source], batches)

    def _one(self, query: str) -> tuple:
        return self.connection.sql(query).fetchall()[0]

    def _owners(self) -> Iterator[Check]:
        """A key must not name two patients or sites, within the file or against its last row."""
        contract, new = self._contract, self._rows([self.batch])
        key = listed(contract.key)
        for name in (n for n in OWNER_COLUMNS if n in self.batch.columns and n not in contract.key):
            cell, count, line, where = identifier(name), 0, None, "elsewhere in this file"
            if self.batch.may_repeat_keys and name not in self.batch.constants:
                count, line = self._one(f"""
                    select count(*), min(line) from (
                        select max(_line) as line from {new} group by {key}
                        having min({bare_id_sql(cell)}) <> max({bare_id_sql(cell)}))""")
            having = [other for other in self._others(contract.name) if name in other.columns]
            if having and not count:
                count, line, other = self._one(f"""
                    with known as (
                        select {key}, arg_max(({cell}, _batch_id), {LOAD_ORDER}) as latest
                        from {self._rows(having)} as old
                        semi join {new} as new on {same_key(contract, "old", "new")}
                        where {cell} is not null group by all
                    )
                    select count(*), min(_line), arg_min(latest[2], _line)
                    from {new} as new inner join known on {same_key(contract, "new", "known")}
                    where {cell} <> latest[1]
                        and {bare_id_sql(cell)} <> {bare_id_sql("latest[1]")}""")
                where = f"in batch {other}"
            alarm = (
                f"the {contract.key[0]} of line {line}{_and_more(count)} has another {name} "
                f"{where}. {self._keeping_both()}"
            )
            yield bounded("key_owner", name, count, None, 0, alarm)

    def _keeping_both(self) -> str:
        label = self.batch.constants.get("site") or self.batch.file.split("/")[-1].split(".")[0]
        prefix = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:30] or "other"
        name = self._contract.key[0]
        header = self.batch.origins.get(name, name)
        taken = "" if header in (name, "sql") else f"from: {json.dumps(header)}, "
        line = f"`columns: {{{name}: {{{taken}prefix: {prefix}-}}}}`"
        return f"If they are different records, keep both with the mapping line {line}"

    def _mapping_line(self, name: str, sql: str) -> str:
        header = self.batch.origins.get(name, name)
        cell = header if re.fullmatch(r"[A-Za-z]\w*_id|id|mrn", header) else identifier(header)
        expression = json.dumps(sql.replace("{}", cell), ensure_ascii=False)
        return f"`columns: {{{name}: {{sql: {expression}}}}}`"

    def _spellings(self) -> Iterator[Check]:
        """An id that is new, but for its leading zeros or its case."""
        for name in dict.fromkeys((PATIENT, self._contract.key[0], "record_id")):
            known = [
                f"select {identifier(name)}::varchar as id from {self._rows(batches, source)}"
                for source in self._sharing(name)
                if (batches := [b for b in self._others(source) if name in b.columns])
            ]
            if not known or name not in self.batch.columns:
                continue
            # The rough form is far cheaper than the bare one, and never tells fewer ids apart.
            count, line, stored, written = self._one(f"""
                with new as (
                    select {identifier(name)}::varchar as id, min(_line) as line
                    from {self._rows([self.batch])} group by all
                ),
                known as materialized (
                    select distinct id from ({" union all ".join(known)})
                    where lower(ltrim(id, '0')) in (select lower(ltrim(id, '0')) from new)
                )
                select count(*), min(line), arg_min(old.id, line), arg_min(novel.id, line)
                from (from new anti join known using (id)) as novel
                inner join (from known anti join new using (id)) as old
                    on {bare_id_sql("novel.id")} = {bare_id_sql("old.id")}""")
            alarm = self._respelling(name, count, line, stored, written) if count else ""
            yield bounded("id_spelling", name, count, None, 0, alarm)

    def _sharing(self, name: str) -> list[str]:
        """The sources in which this column holds the same ids."""
        linked = {self.batch.source}
        for join in joins_of(self.contracts):
            if name in join.columns and self.batch.source in (join.child.name, join.parent.name):
                linked |= {join.child.name, join.parent.name}
        return [
            source
            for source, contract in self.contracts.items()
            if name in contract.columns and (name == PATIENT or source in linked)
        ]

    def _respelling(self, name: str, count: int, line: int, stored: str, written: str) -> str:
        if len(stored) == len(written):
            cause, sql = "its case", "upper({})" if stored.isupper() else "lower({})"
        else:
            cause = "leading zeros, which a spreadsheet may drop or only display"
            padded = f"lpad(ltrim({{}}, '0'), {len(stored)}, '0')"
            sql = f"if(length({{}}) > {max(len(stored), len(written))}, {{}}, {padded})"
            sql = sql if stored.startswith("0") else "ltrim({}, '0')"
        return (
            f"the {name} of line {line}{_and_more(count)} differs from a known one only in "
            f"{cause}. If they are the same, add the mapping line {self._mapping_line(name, sql)}"
        )

    def _overwritten(self) -> Iterator[Check]:
        """Values that the batch would clear or reverse, and records that it would replace whole."""
        contract = self._contract
        earlier = [b for b in self._others(contract.name) if b.sequence < self.batch.sequence]
        given = {name for batch in earlier for name in batch.columns} & {*self.batch.columns}
        columns = [c for c in contract.columns.values() if c.name in given and not c.derived_from]
        # Which slot a further diagnosis is in says nothing.
        later_codes = [column for column in columns if column.code][1:]
        columns = [c for c in columns if c.name not in contract.key and c not in later_codes]
        if not columns or not (share := self._pair_up(columns, earlier)):
            return
        counts = ", ".join(
            f"[count(old_{n}), count(old_{n}) filter (new_{n} is null),"
            f" count(*) filter (old_{n} <> new_{n})]"
            for n in range(len(columns))
        )
        found = self._one(f"select {counts} from pairs")
        for column, (known, cleared, changed) in zip(columns, found, strict=True):
            reversible = column.outcome or column.values or column.data_type == "boolean"
            for verb, check, count in (
                ("clear", "cleared", round(cleared / share)),
                ("change", "reversed", round(changed / share) if reversible else 0),
            ):
                if count >= FEWEST:
                    of = round(known / share)
                    allowed = allowed_changes(of, self._known_values(column, earlier))
                    alarm = f"it would {verb} {column.name} in {count:,} of {of:,} known records"
                    yield bounded(check, column.name, count, None, allowed, alarm)
        yield from self._strangers(columns)

    def _pair_up(self, columns: list[Column], earlier: list[Batch]) -> float:
        """Make the table `pairs`, of each known record's values before and after. Returns the
        share of a large batch's records that it holds, or 0 if none was known."""
        contract, key = self._contract, listed(self._contract.key)
        one_in = 1 + self.batch.rows_loaded // _COMPARED_RECORDS

        def latest(side: str, batches: list[Batch]) -> str:
            return ", ".join(
                f"arg_max_null({identifier(column.name)}, {LOAD_ORDER})"
                f" filter ({from_file_with(column.name, batches)}) as {side}_{n}"
                for n, column in enumerate(columns)
            )

        [(pairs,)] = self.connection.execute(f"""
            create or replace temp table pairs as
            with new as materialized (
                select {key}, {latest("new", [self.batch])} from {self._rows([self.batch])}
                where hash({key}) % {one_in} = 0 group by all
            ),
            old as (
                select {key}, {latest("old", earlier)} from {self._rows(earlier)} as given
                semi join new on {same_key(contract, "given", "new")} group by all
            )
            select new.*, old.* exclude ({key})
            from new inner join old on {same_key(contract, "new", "old")}""").fetchall()
        return 1 / one_in if pairs else 0

    def _known_values(self, column: Column, earlier: list[Batch]) -> int:
        return self._one(f"""
            select count(distinct hash({listed(self._contract.key)})) from {self._rows(earlier)}
            where {identifier(column.name)} is not null""")[0]

    def _strangers(self, columns: list[Column]) -> Iterator[Check]:
        """Where files name no patient, other people show in that nearly every measure differs."""
        telling = [
            n
            for n, column in enumerate(columns)
            if (column.data_type in ("double", "date") or column.name == "birth_year")
            and not (column.outcome or column.known_later)
        ]
        if not telling:
            return
        same = " + ".join(f"coalesce(old_{n} = new_{n}, false)::int" for n in telling)
        other = " + ".join(f"coalesce(old_{n} <> new_{n}, false)::int" for n in telling)
        count, of = self._one(f"""
            select count(*) filter ({other} >= greatest(2, 2 * ({same}))), count(*) from pairs""")
        alarm = (
            f"{count:,} of its {of:,} known records differ in nearly every measure, as if they "
            f"were other people's. {self._keeping_both()}"
        )
        yield bounded("other_records", None, count, None, max(FEWEST - 1, of / 2), alarm)

    def _removed(self) -> Iterator[Check]:
        contract, others = self._contract, self._others(self.batch.source)
        earlier = [b for b in others if b.sequence < self.batch.sequence]
        covered = [b for b in earlier if b.scope and b.scope == self.batch.scope]
        if not covered:
            return
        standing.find_absent(self.connection, self.workspace, contract, earlier)
        self.connection.execute("create or replace temp table absent_before as from absent")
        standing.find_absent(self.connection, self.workspace, contract, [*earlier, self.batch])
        (count,) = self._one(f"""
            select count(*) from absent
            anti join absent_before on {same_key(contract, "absent", "absent_before")}
            where _removed_by is not null""")
        of = max(count, covered[-1].rows_loaded)
        if self.batch.origins.get(contract.key[0]) == BY_ROW_NUMBER:
            count = max(0, count - self.batch.rows_loaded)  # each such file replaces the last
        alarm = f"it would remove {count:,} of the {of:,} records of the last complete file"
        allowed = allowed_changes(of, of) if self.batch.rows_loaded else 0
        if any(reason.column_name == contract.key[0] for reason in self.batch.reasons):
            alarm, allowed = f"{alarm}, and some of its own ids cannot be read", 0
        yield bounded("removed", None, count, None, allowed, alarm)

    def _joins(self) -> Iterator[Check]:
        """A batch's rows should find their parents, and a source's first parents their rows."""
        source, new = self.batch.source, self._rows([self.batch])
        for join in joins_of(self.contracts):
            child, parent = join.child.name, join.parent.name
            if source == child and (parents := self._others(parent)):
                counts = count_join(self.connection, join, new, self._rows(parents, parent))
                lost, of, other = counts.rows_without_parent, counts.rows, parent
            elif source == parent and not self._others(parent) and (rows := self._others(child)):
                counts = count_join(self.connection, join, self._rows(rows, child), new)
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


def _and_more(count: int) -> str:
    return f" and {count - 1:,} more" if count > 1 else ""
