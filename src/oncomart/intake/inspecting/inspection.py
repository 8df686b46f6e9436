"""A dry run: what loading a file would do. Nothing is written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from oncomart.contracts.contract import Contract, load_contract, load_contracts
from oncomart.errors import InputError
from oncomart.intake import batch_messages
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.batching import make_batch
from oncomart.intake.delivery import Delivery, data_members, deliver
from oncomart.intake.inspecting.mapping_draft import draft_mapping
from oncomart.intake.inspecting.source_choice import nearest_source
from oncomart.intake.inspecting.table_draft import TableDraft, draft_table
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.known import recognises
from oncomart.workspace import Workspace

_NUMBERED = "columns: {record_id: {row_number: true}}"


@dataclass
class Inspection:
    file: str
    source: str | None = None  # None if none fits
    draft: str | None = None  # a mapping, when none was given and the format is not a known one
    table: TableDraft | None = None  # when no source fits
    batch: Batch | None = None
    refusal: str | None = None

    def lines(self) -> Iterator[str]:
        yield f"File:    {self.file}"
        if self.table:
            yield "Source:  none. The file fits no source; if one is meant, name it with --source."
        elif self.source:
            yield f"Source:  {self.source}"
        if self.batch:
            origins = self.batch.origins.items()
            renamed = [name if name == origin else f"{name} ({origin})" for name, origin in origins]
            yield f"Format:  {self.batch.format}"
            yield f"Columns: {', '.join(renamed or self.batch.columns)}"
            drafted = "contract" if self.table else "mapping" if self.draft else None
            how = f"With the {drafted} below" if drafted else "If it were loaded"
            yield f"\n{how}, {batch_messages.counts(self.batch)}."
            yield from (f"  {finding}" for finding in batch_messages.findings(self.batch))
            yield from (f"  It would be held: {alarm}." for alarm in self.batch.alarms)
        if self.draft:
            yield f"\n{self.draft}"
        if table := self.table:
            yield f"\nA contract, for dbt_project/models/{table.contract.name}.yml:\n"
            yield table.contract_yaml
            yield f"A staging model, for dbt_project/models/{table.model_name}:\n"
            yield table.model_sql
            if not table.has_key:
                yield f"No column names each row, so load it with the mapping `{_NUMBERED}`."


def inspect(
    workspace: Workspace | None,
    path: Path,
    *,
    source: str | None = None,
    mapping: Path | None = None,
    layout: Path | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Iterator[Inspection]:
    """In a workspace, its own sources count too, and its batches are what a file is held to."""
    named = load_contract(source, workspace) if source else None
    with data_members(path, None) as members:
        for member in members:
            found = Inspection(member.name)
            try:
                delivery = deliver(member, mapping, layout, sheet=sheet, encoding=encoding)
                _inspect(found, workspace, delivery, named)
            except InputError as error:
                found.refusal = str(error)
            yield found


def _inspect(
    found: Inspection, workspace: Workspace | None, delivery: Delivery, contract: Contract | None
) -> None:
    """Fills `found` as far as the file allows."""
    stream, mapping = delivery.open(), delivery.mapping
    if contract is None:
        contracts = load_contracts(workspace)
        contract, fits = nearest_source(stream, contracts.values(), mapping)
        if not fits:
            found.table = draft_table(stream, set(contracts))
            contract, workspace = found.table.contract, None
            mapping = mapping if found.table.has_key else _with(mapping, _NUMBERED)
    if not found.table:
        found.source = contract.name
        if not (delivery.mapping_path or recognises(stream, contract, mapping)):
            found.draft = draft_mapping(stream, contract)
            mapping = _with(mapping, found.draft)
    log = read_log(workspace) if workspace else []
    others = [other for other in log if other.sha256 != delivery.sha256]
    facts = {"batch_id": "", "sequence": 0}
    delivery = replace(delivery, mapping=mapping)
    found.batch = make_batch(workspace, contract, delivery, others, facts, write=False)


def _with(mapping: Mapping, drafted: str) -> Mapping:
    columns = Mapping.model_validate(yaml.load(drafted, yaml.BaseLoader) or {}).columns
    return mapping.model_copy(update={"columns": columns})
