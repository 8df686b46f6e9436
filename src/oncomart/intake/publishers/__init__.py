"""Files that need more than a mapping: fixed width, the publishers', and diagnoses one a row.

Readers are imported when a file is opened, because an idle refresh only looks at file names.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from oncomart.intake.read.siblings import companions, is_companion

if TYPE_CHECKING:
    from oncomart.contracts.contract import Contract
    from oncomart.intake.mapping.mapping_file import Mapping
    from oncomart.intake.read.stream import DataFile, Stream

OMOP = "omop"  # named like a source, though it fills four

__all__ = ["OMOP", "companions", "is_companion", "open_with_layout", "recognises", "to_contract"]


def open_with_layout(file: "DataFile", layout: Path) -> "Stream":
    from oncomart.intake.publishers.registries import seerstat_dictionary
    from oncomart.intake.read.fixed import cutting, layout_dialects

    text = layout_dialects.layout_text(layout)
    if seerstat_dictionary.is_dictionary(text):
        return seerstat_dictionary.open_export(file, text, layout.name)
    return cutting.open_fixed_width(
        file, layout_dialects.parse_layout(text, layout.name), layout.name
    )


def to_contract(stream: "Stream", contract: "Contract", mapping: "Mapping") -> "Stream | None":
    """The stream in the contract's columns, or None if the mapping alone is to be applied."""
    from oncomart.intake.publishers.known import convert

    return convert(stream, contract, mapping)


def recognises(stream: "Stream", contract: "Contract", mapping: "Mapping") -> bool:
    """Whether the file is in a format that this source knows by its headers."""
    from oncomart.intake.publishers import known

    return known.recognises(stream, contract, mapping)
