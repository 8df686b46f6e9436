"""Which source a file is for, if any."""

from collections import Counter
from collections.abc import Iterable

from oncomart.contracts.contract import Column, Contract
from oncomart.intake.inspecting.mapping_draft import matched_headers, nearest_header
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.known import recognises
from oncomart.intake.read.stream import Stream
from oncomart.intake.read.vocabulary import plain_name

_MOST_SOURCES = 2  # a column that more of them have, such as age, points to none
_MOSTLY = 0.75


def nearest_source(
    stream: Stream, contracts: Iterable[Contract], mapping: Mapping
) -> tuple[Contract, bool]:
    """The source that the file is most like, and whether that is enough to say that it fits."""
    contracts = list(contracts)
    sources_with = Counter(name for contract in contracts for name in contract.columns)
    named = [c for c in contracts if mapping.columns.keys() <= c.columns.keys()] or contracts
    recognised = [c for c in named if recognises(stream, c, mapping)]

    def judged(contract: Contract) -> tuple[bool, float]:
        matched = matched_headers(stream, contract)
        free = [header for header in stream.columns if header not in matched.values()]
        near = [n for n, c in contract.columns.items() if nearest_header(c, free, stream)]
        given = {*matched, *mapping.columns} & contract.columns.keys()
        found = dict.fromkeys(near, 0.5) | dict.fromkeys(given, 1.0)
        is_named = plain_name(contract.name) in plain_name(str(stream.file.path))
        lacking = [n for n in contract.lacking(given) if not contract.columns[n].is_id]
        # A column that only this source has says the most.
        likeness = sum(weight / sources_with[name] for name, weight in found.items())
        evidence = sum(
            weight * _telling(contract.columns[name], contract)
            for name, weight in found.items()
            if sources_with[name] <= _MOST_SOURCES
        )
        is_covered = not lacking and len(matched) >= _MOSTLY * len(stream.columns)
        fits = is_covered or (is_named and bool(found)) or evidence - 0.3 * len(lacking) >= 1
        return fits, likeness - 0.1 * len(contract.lacking(given)) + 0.3 * is_named

    verdicts = {contract.name: judged(contract) for contract in recognised or named}
    best = max(recognised or named, key=lambda contract: verdicts[contract.name])
    return best, bool(recognised or mapping.columns or verdicts[best.name][0])


def _telling(column: Column, contract: Contract) -> float:
    """A PSA shows what a table is about. Any table may have `cancer`, and more have `diabetes`."""
    is_test = any(column.name in (*c.rises_with, c.qualifier_of) for c in contract.columns.values())
    if column.typical or column.code or is_test:
        return 1
    return 0 if column.is_id else 0.5 if column.outcome or column.required else 0.25
