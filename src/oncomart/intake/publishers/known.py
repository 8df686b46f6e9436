"""Which formats each source knows by their headers."""

from collections.abc import Callable

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.intake.mapping.headers import match_headers
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers import diagnosis_rows, nhis, nis, plco
from oncomart.intake.publishers.recoding import recode, record_id
from oncomart.intake.publishers.registries import naaccr, seer, seerstat
from oncomart.intake.read.fixed import cutting
from oncomart.intake.read.stream import Stream

Converter = Callable[[Stream, Contract, Mapping], Stream | None]

CONVERTERS: dict[str, tuple[Converter, ...]] = {
    "discharges": (nis.convert, diagnosis_rows.convert),
    "registry_cases": (naaccr.convert, seer.convert, seerstat.convert),
    "survey_adults": (nhis.convert,),
    "marker_subjects": (plco.convert,),
    "marker_results": (plco.convert,),
}


def recognises(stream: Stream, contract: Contract, mapping: Mapping) -> bool:
    """Whether the file is in a format that this source knows by its headers."""
    try:
        converted = _published(stream, contract, mapping)
    except InputError:  # it is that format, and something is wrong with it
        return True
    # Any table may have a column of diagnoses.
    is_guess = converted and converted.format == diagnosis_rows.FORMAT
    return bool(converted and not (is_guess and contract.lacking(converted.columns)))


def _published(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    found = (convert(stream, contract, mapping) for convert in CONVERTERS.get(contract.name, ()))
    return next(filter(None, found), None)


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    """The stream in the contract's columns, or None if the mapping alone is to be applied."""
    if converted := _published(stream, contract, mapping):
        return converted
    if stream.format != cutting.FORMAT:
        return None
    # Public-use files often have no key at all.
    others = set(contract.columns) - {"record_id"}
    has_key = "record_id" in mapping.columns or match_headers(stream.columns, contract, others)
    numbered = not has_key and contract.name in ("discharges", "registry_cases", "survey_adults")
    rules = {"record_id": record_id(stream)} if numbered else {}
    return recode(stream, contract, mapping, cutting.FORMAT, rules)
