"""A CDM exported as one file a table, in a folder or a zip archive."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from oncomart import database
from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.intake.delivery import Delivery, deliver, recipe_of
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.omop.cdm import Cdm
from oncomart.intake.publishers.omop.cdm_queries import LOOKUPS, TABLES
from oncomart.intake.read.containers import Member
from oncomart.workspace import Workspace

_TABLE = re.compile(
    rf"(?:(?:omop|cdm)\w*?[._-])?({'|'.join(TABLES | LOOKUPS)})(?:\.[a-z0-9]+){{1,2}}"
)


def cdm_deliveries(
    workspace: Workspace,
    path: Path,
    members: Sequence[Member],
    mapping: Path | None,
    encoding: str | None,
) -> Iterator[tuple[Contract, Delivery]]:
    """Parents first. A mapping applies to each table, in the columns of its source."""
    files = {
        name: deliver(member, mapping, None, encoding=encoding)
        for name, member in _by_table(path, members).items()
    }
    return table_deliveries(workspace, files)


def table_deliveries(
    workspace: Workspace, files: dict[str, Delivery]
) -> Iterator[tuple[Contract, Delivery]]:
    """From each CDM table as it was delivered, by its name, to its source's columns."""
    contracts = {name: load_contract(table.source, workspace) for name, table in TABLES.items()}
    mapped = {column for delivery in files.values() for column in delivery.mapping.columns}
    if unknown := mapped.difference(*(contract.columns for contract in contracts.values())):
        raise InputError(f"The mapping names {min(unknown)}, which no linked source has.")
    with database.connect(workspace) as connection:
        cdm = Cdm(connection, lambda name: files[name].open() if name in files else None)
        for name in (name for name in TABLES if name in files and _has_rows(files[name])):
            contract = contracts[name]
            own = for_table(files[name].mapping, name, contract)
            beside = [files[other].sha256 for other in TABLES[name].lookups if other in files]
            ready = partial(cdm.stream, name)
            yield (
                contract,
                replace(files[name], mapping=own, recipe=recipe_of(own, beside), ready=ready),
            )


def for_table(mapping: Mapping, name: str, contract: Contract) -> Mapping:
    """As its sheet, the table keeps `complete: true` from removing another table's rows."""
    columns = {
        column: entry for column, entry in mapping.columns.items() if column in contract.columns
    }
    return mapping.model_copy(update={"columns": columns, "sheet": name})


def _by_table(path: Path, members: Sequence[Member]) -> dict[str, Member]:
    found: dict[str, Member] = {}
    for member in members:
        if match := _TABLE.fullmatch(member.path.name.lower()):
            if other := found.get(match[1]):
                raise InputError(
                    f"{other.name} and {member.name} are both OMOP's {match[1]} table. "
                    "Load one export at a time."
                )
            found[match[1]] = member
    if not found.keys() & TABLES.keys():
        raise InputError(f"{path}: holds no file named after an OMOP table: {', '.join(TABLES)}")
    return found


def _has_rows(delivery: Delivery) -> bool:
    """An export has a file for each table, filled or not."""
    return delivery.member.path.stat().st_size > 0 and any(delivery.open().first_rows().values())
