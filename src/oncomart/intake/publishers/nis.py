"""HCUP's National Inpatient Sample, 2007 onwards, as the `discharges` contract."""

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.nis_quarters import with_diagnoses
from oncomart.intake.publishers.recoding import (
    MISSING,
    Headers,
    Rule,
    blanked,
    code,
    constant,
    copied,
    decoded,
    digits,
    is_mapped,
    labelled,
    recode,
    record_id,
)
from oncomart.intake.read.stream import Stream, encoded, plain

FORMAT = "nis"
SLOTS = 40
SWITCH_YEAR = 2015  # ICD-10-CM from its fourth quarter
SEXES = {0: "male", 1: "female"}
RACES = dict(
    enumerate(["white", "black", "hispanic", "asian_pacific", "native_american", "other"], 1)
)
# Every negative number is one of HCUP's codes for a missing or invalid value.
NEGATIVE = rf"{MISSING}|^-\d"
NO_DIAGNOSIS = r"(?i)^(invl|incn|na|\.|)$"


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    if not (has("KEY_NIS") or (has("FEMALE") and has("NIS_STRATUM", "DISCWT", "HOSP_NIS"))):
        return None
    is_quarter_file = has("KEY_NIS") and has("DXVER") and not has("YEAR", "AGE", "FEMALE")
    if not has("DX1", "I10_DX1") and not is_mapped(mapping, "dx1"):
        stream = with_diagnoses(stream)
        has = Headers(stream)
    year = constant(SWITCH_YEAR) if is_quarter_file else digits(has("YEAR"))
    if is_quarter_file and str(SWITCH_YEAR) not in stream.file.name:
        raise InputError(f"{stream.file.name}: this NIS file has no YEAR; load the Core file")
    rules = {
        "record_id": record_id(stream, year, digits(has("KEY_NIS", "KEY"))),
        "year": year,
        "code_system": _code_system(has),
        "age_years": copied(has("AGE"), missing=NEGATIVE),
        "sex": _category(SEXES, has("FEMALE")),
        "race": _category(RACES, has("RACE")),
        "hospital_id": digits(has("HOSP_NIS", "HOSPID")),
        "stratum": digits(has("NIS_STRATUM")),
        "weight": copied(has("DISCWT"), missing=NEGATIVE),
        **{f"dx{slot}": _diagnosis(has, slot) for slot in range(1, SLOTS + 1)},
    }
    return recode(stream, contract, mapping, FORMAT, rules)


def _category(labels: dict[int, str], field: str | None) -> Rule | None:
    return decoded(lambda text: None if (code(text) or 0) < 0 else labelled(labels)(text), field)


def _code_system(has: Headers) -> Rule | None:
    if not has("DX1"):
        return constant("icd10cm")
    if has("I10_DX1"):
        return _by_filled_slot(has)
    if not has("YEAR"):
        return constant("icd9cm")
    return decoded(_system_by_date, has("YEAR"), has("DXVER"), has("DQTR"))


def _system_by_date(year_text: str | None, version: str | None, quarter: str | None) -> str:
    """For DXn alone, the name that users also give to later years' columns when they pool."""
    year = code(year_text) or 0
    if year != SWITCH_YEAR:
        return "icd10cm" if year > SWITCH_YEAR else "icd9cm"
    if code(version) in (9, 10):
        return f"icd{code(version)}cm"
    return {1: "icd9cm", 2: "icd9cm", 3: "icd9cm", 4: "icd10cm"}[code(quarter) or 0]


def _by_filled_slot(has: Headers) -> Rule:
    """With both sets of columns, a row fills one, though not always from its first slot."""
    old, new = (has.matching(rf"{prefix}\d+$") for prefix in ("dx", "i10_dx"))

    def make(chunk: pa.Table) -> tuple[pa.Array, pa.Array]:
        has_old, has_new = (_any_filled(chunk, fields) for fields in (old, new))
        return pc.if_else(has_new, "icd10cm", "icd9cm"), pc.and_(has_old, has_new)

    return Rule((*old, *new), make)


def _any_filled(chunk: pa.Table, fields: list[str]) -> pa.Array:
    filled = pa.repeat(False, chunk.num_rows)
    for field in fields:
        filled = pc.or_(filled, pc.is_valid(blanked(chunk[field], NO_DIAGNOSIS)))
    return filled


def _diagnosis(has: Headers, slot: int) -> Rule | None:
    old, new = has(f"DX{slot}"), has(f"I10_DX{slot}")
    if not (old and new):
        return copied(old or new, missing=NO_DIAGNOSIS)

    def make(chunk: pa.Table) -> tuple[pa.Array, None]:
        codes = (plain(blanked(chunk[field], NO_DIAGNOSIS)) for field in (old, new))
        return encoded(pc.coalesce(*codes)), None

    return Rule((old, new), make)
