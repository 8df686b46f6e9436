"""Counting how a source's records meet those of its parents."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oncomart.contracts.contract import Contract
from oncomart.database import Connection
from oncomart.intake.records.raw_rows import listed


class Join(NamedTuple):
    child: Contract
    parent: Contract

    @property
    def columns(self) -> Sequence[str]:
        return [name for name in self.parent.key if name in self.child.columns]


class JoinCounts(NamedTuple):
    rows: int  # those that name a parent
    rows_without_parent: int
    parents: int
    parents_without_rows: int


def joins_of(contracts: Mapping[str, Contract]) -> Iterator[Join]:
    for child in contracts.values():
        for parent in child.parents:
            if parent in contracts and (join := Join(child, contracts[parent])).columns:
                yield join


def count_join(connection: Connection, join: Join, rows: str, parents: str) -> JoinCounts:
    """`rows` and `parents` are `from` items, in which a record may have several rows."""
    link = f"hash({', '.join(f'{listed([name])}::varchar' for name in join.columns)})"
    named = " and ".join(f"{listed([name])} is not null" for name in join.columns)
    # Hashes keep millions of keys small. A collision would only move a count by one.
    counts = connection.sql(f"""
        with children as (
            select link, count(*) as records
            from (select distinct {link} as link, hash({listed(join.child.key)})
                from {rows} where {named})
            group by link
        ),
        parents as (select distinct {link} as link from {parents})
        select
            coalesce(sum(records), 0), coalesce(sum(records) filter (parents.link is null), 0),
            count(parents.link), count(*) filter (records is null)
        from children full join parents on children.link = parents.link""")
    return JoinCounts(*counts.fetchall()[0])
