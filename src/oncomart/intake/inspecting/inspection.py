"""A dry run: what loading a file would do. Nothing is written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from oncomart.contracts.contract import load_contract, load_contracts
from oncomart.errors import InputError
from oncomart.intake import batch_messages, publishers
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.batching import make_batch
from oncomart.intake.delivery import Delivery, data_members, deliver
from oncomart.intake.inspecting.mapping_draft import draft_mapping, likely_source
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.workspace import Workspace


@dataclass(frozen=True)
class Inspection:
    file: str
    source: str
    draft: str | None  # when no mapping was given, and the format is not a known one
    batch: Batch | None
    refusal: str | None

    def lines(self) -> Iterator[str]:
        yield f"File:    {self.file}"
        yield f"Source:  {self.source}"
        if self.batch:
            origins = self.batch.origins.items()
            renamed = [name if name == origin else f"{name} ({origin})" for name, origin in origins]
            yield f"Format:  {self.batch.format}"
            yield f"Columns: {', '.join(renamed or self.batch.columns)}"
            how = "With the mapping below" if self.draft else "If it were loaded"
            yield f"\n{how}, {batch_messages.counts(self.batch)}."
            yield from (f"  {finding}" for finding in batch_messages.findings(self.batch))
            yield from (f"  It would be held: {alarm}." for alarm in self.batch.alarms)
        else:
            yield f"\nIt would be refused. {self.refusal}"
        if self.draft:
            yield f"\n{self.draft}"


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
    with data_members(path, None) as found:
        for member in found:
            delivery = deliver(member, mapping, layout, sheet=sheet, encoding=encoding)
            yield _inspect(workspace, delivery, source)


def _inspect(workspace: Workspace | None, delivery: Delivery, source: str | None) -> Inspection:
    stream = delivery.open()
    if source:
        contract = load_contract(source, workspace)
    else:
        contract = likely_source(stream, load_contracts(workspace).values(), delivery.mapping)
    draft = batch = refusal = None
    try:
        if not delivery.mapping_path and not publishers.to_contract(
            stream, contract, delivery.mapping
        ):
            draft = draft_mapping(stream, contract)
            drafted = Mapping.model_validate(yaml.load(draft, yaml.BaseLoader) or {})
            delivery = replace(delivery, mapping=drafted)
        log = read_log(workspace) if workspace else []
        others = [other for other in log if other.sha256 != delivery.sha256]
        facts = {"batch_id": "", "sequence": 0}
        batch = make_batch(workspace, contract, delivery, others, facts, write=False)
    except InputError as error:
        refusal = str(error)
    return Inspection(delivery.member.name, contract.name, draft, batch, refusal)
