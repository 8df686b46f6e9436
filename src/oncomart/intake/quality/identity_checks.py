"""Whether a batch's ids mean the people and records that the known ones do."""

import json
import re
from collections.abc import Iterator

from oncomart.contracts.contract import OWNER_COLUMNS
from oncomart.contracts.ids import PATIENT, bare_id_sql
from oncomart.intake.batch_log import Check
from oncomart.intake.quality.batch_checks import bounded
from oncomart.intake.quality.comparison import Comparison, rough
from oncomart.intake.records.joins import joins_of
from oncomart.intake.records.raw_rows import LOAD_ORDER, listed, same_key
from oncomart.tables import identifier

_KEEP_BOTH = "If they are different records, keep both with the mapping line"


def owners(case: Comparison) -> Iterator[Check]:
    """A key must not name two patients or sites, within the file or against its last row."""
    contract, new = case.contract, case.rows([case.batch])
    key = listed(contract.key)
    for name in (n for n in OWNER_COLUMNS if n in case.batch.columns and n not in contract.key):
        cell, count, line, where = identifier(name), 0, None, "elsewhere in this file"
        if case.batch.may_repeat_keys and name not in case.batch.constants:
            count, line = case.one(f"""
                select count(*), min(line) from (
                    select max(_line) as line from {new} group by {key}
                    having min({rough(cell)}) <> max({rough(cell)}))""")
        remedy = _joining_owner(case, name) if count else keeping_both(case)
        having = [other for other in case.others(contract.name) if name in other.columns]
        if having and not count and case.meets_known_ids:
            count, line, other = case.one(f"""
                with known as (
                    select {key}, arg_max(({cell}, _batch_id), {LOAD_ORDER}) as latest
                    from {case.rows(having)} as old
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
            f"{where}. {remedy}"
        )
        yield bounded("key_owner", name, count, None, 0, alarm)


def keeping_both(case: Comparison) -> str:
    label = case.batch.constants.get("site") or case.batch.file.split("/")[-1].split(".")[0]
    prefix = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:30] or "other"
    name = case.contract.key[0]
    header = case.batch.origins.get(name, name)
    taken = "" if header in (name, "sql") or _is_recoded(case) else f"from: {json.dumps(header)}, "
    line = f"`columns: {{{name}: {{{taken}prefix: {prefix}-}}}}`"
    return f"{_KEEP_BOTH} {line}"


def _joining_owner(case: Comparison, owner: str) -> str:
    """Within one file a prefix would go before both."""
    sql = f"coalesce({_cell(case, owner)} || '-', '') || {{}}"
    return f"{_KEEP_BOTH} {_mapping_line(case, case.contract.key[0], sql)}"


def _is_recoded(case: Comparison) -> bool:
    """Whether a publisher's rules made its ids, so that their origin is a list of fields."""
    return case.batch.format in ("nis", "seer", "naaccr", "nhis")


def _cell(case: Comparison, name: str) -> str:
    header = case.batch.origins.get(name, name)
    header = header.partition(", ")[0] if _is_recoded(case) else header
    return header if re.fullmatch(r"[A-Za-z]\w*_id|id|mrn|site", header) else identifier(header)


def _mapping_line(case: Comparison, name: str, sql: str) -> str:
    expression = json.dumps(sql.replace("{}", _cell(case, name)), ensure_ascii=False)
    return f"`columns: {{{name}: {{sql: {expression}}}}}`"


def spellings(case: Comparison) -> Iterator[Check]:
    """An id that is new, but for its leading zeros or its case."""
    for name in dict.fromkeys((PATIENT, case.contract.key[0], "record_id")):
        known = [
            f"select {identifier(name)}::varchar as id from {case.rows(batches, source)}"
            for source in _sharing(case, name)
            if (source, name) != (case.batch.source, case.contract.key[0]) or case.meets_known_ids
            if (batches := [b for b in case.others(source) if name in b.columns])
        ]
        if not known or name not in case.batch.columns:
            continue
        count, line, stored, written = case.one(f"""
            with new as (
                select {identifier(name)}::varchar as id, min(_line) as line
                from {case.rows([case.batch])} group by all
            ),
            known as materialized (
                select distinct id from ({" union all ".join(known)})
                where {rough("id")} in (select {rough("id")} from new)
            )
            select count(*), min(line), arg_min(old.id, line), arg_min(novel.id, line)
            from (from new anti join known using (id)) as novel
            inner join (from known anti join new using (id)) as old
                on {bare_id_sql("novel.id")} = {bare_id_sql("old.id")}""")
        alarm = _respelling(case, name, count, line, stored, written) if count else ""
        yield bounded("id_spelling", name, count, None, 0, alarm)


def _sharing(case: Comparison, name: str) -> list[str]:
    """The sources in which this column holds the same ids."""
    linked = {case.batch.source}
    for join in joins_of(case.contracts):
        if name in join.columns and case.batch.source in (join.child.name, join.parent.name):
            linked |= {join.child.name, join.parent.name}
    return [
        source
        for source, contract in case.contracts.items()
        if name in contract.columns and (name == PATIENT or source in linked)
    ]


def _respelling(
    case: Comparison, name: str, count: int, line: int, stored: str, written: str
) -> str:
    if len(stored) == len(written):
        cause, sql = "its case", "upper({})" if stored.isupper() else "lower({})"
    else:
        cause = "leading zeros, which a spreadsheet may drop or only display"
        padded = f"lpad(ltrim({{}}, '0'), {len(stored)}, '0')"
        sql = f"if(length({{}}) > {max(len(stored), len(written))}, {{}}, {padded})"
        sql = sql if stored.startswith("0") else "ltrim({}, '0')"
    return (
        f"the {name} of line {line}{_and_more(count)} differs from a known one only in "
        f"{cause}. If they are the same, add the mapping line {_mapping_line(case, name, sql)}"
    )


def _and_more(count: int) -> str:
    return f" and {count - 1:,} more" if count > 1 else ""
