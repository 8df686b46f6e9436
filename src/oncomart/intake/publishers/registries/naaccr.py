"""NAACCR's items, from XML or a table made of it, as the `registry_cases` contract."""

import re
from collections.abc import Callable
from datetime import date

from oncomart.contracts.contract import Contract
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.recoding import (
    Headers,
    code,
    copied,
    decoded,
    identity,
    labelled,
    recode,
)
from oncomart.intake.publishers.registries import seer
from oncomart.intake.read.naaccr_xml import FORMAT
from oncomart.intake.read.stream import Stream

SEXES = seer.SEXES | dict.fromkeys(range(3, 7))
PSA_BOUNDS = {"0.1": "<=0.1", "XXX.1": ">=1000"}
NO_CAUSE = ("0000", "0", "7777", "7797")  # alive, or no certificate
_MID_MONTH = 15


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    if not (has("patientIdNumber") and has("primarySite")):
        return None
    site, histology = has("primarySite"), has("histologicTypeIcdO3")
    diagnosed, seen = has("dateOfDiagnosis"), has("dateOfLastContact")
    numbers = has("tumorRecordNumber"), has("sequenceNumberCentral"), has("sequenceNumberHospital")
    registry = decoded(lambda text: text, has("registryId"))
    person = copied(has("patientIdNumber"), missing="^$")
    partial = "the 15th where the day is unknown"
    rules = {
        "record_id": identity(has, person, decoded(_first, *numbers), within=registry),
        "patient_id": identity(has, person, within=registry),
        "year": decoded(_year, diagnosed),
        "age_years": decoded(seer.age, has("ageAtDiagnosis")),
        "sex": decoded(
            lambda *sexes: labelled(SEXES)(_first(*sexes)), has("sexAssignedAtBirth"), has("sex")
        ),
        "race": decoded(seer.race, has("race1"), has("spanishHispanicOrigin")),
        "primary_site": decoded(seer.site_code, site),
        "histology": decoded(code, histology),
        "behaviour": decoded(labelled(seer.BEHAVIOURS), has("behaviorCodeIcdO3")),
        "psa_ng_ml": decoded(
            _psa, site, histology, has("psaLabValue"), has("csSiteSpecificFactor1")
        ),
        "psa_interpretation": decoded(
            _interpretation, site, histology, has("csSiteSpecificFactor2")
        ),
        "gleason_score": decoded(
            _gleason,
            *(site, histology, has("gleasonScoreClinical")),
            *(has("csSiteSpecificFactor6"), has("csSiteSpecificFactor8"), diagnosed),
        ),
        "tumour_size_mm": decoded(
            lambda *sizes: seer.tumour_size(code(_first(*sizes))),
            *(has("tumorSizeSummary"), has("csTumorSize")),
        ),
        "diagnosis_date": decoded(
            lambda own, other: _day(own, other, min), diagnosed, seen, note=partial
        ),
        "last_contact_date": decoded(
            lambda own, other: _day(own, other, max), seen, diagnosed, note=partial
        ),
        "vital_status": decoded(labelled(seer.VITAL_STATUSES), has("vitalStatus")),
        "cause_of_death": decoded(lambda c: None if c in NO_CAUSE else c, has("causeOfDeath")),
    }
    return recode(stream, contract, mapping, FORMAT, rules)


def _first(*cells: str | None) -> str | None:
    return next(filter(None, cells), None)


def _parts(text: str | None) -> list[int]:
    """The year, month and day, as far as they are known. Old files fill the rest with nines."""
    found = re.fullmatch(r"([0-9]{4})(?:-?([0-9]{2})(?:-?([0-9]{2}))?)?|", text or "")
    if not found:
        raise ValueError
    parts = [int(part or 0) for part in found.groups()]
    return parts[: next((n for n, part in enumerate(parts) if part in (0, 99, 9999)), 3)]


def _year(text: str | None) -> int | None:
    return next(iter(_parts(text)), None)


def _day(
    text: str | None, other_text: str | None, choose: Callable[[list[int]], int]
) -> date | None:
    """A day that is assumed never puts the last contact before the diagnosis."""
    parts = _parts(text)
    if len(parts) == 2:
        other = _parts(other_text)
        parts.append(choose([_MID_MONTH, *other[2:]]) if other[:2] == parts else _MID_MONTH)
    return date(*parts) if len(parts) == 3 else None


def _psa(site: str | None, tissue: str | None, value: str | None, factor: str | None) -> str | None:
    if value:
        return PSA_BOUNDS.get(value.upper(), None if value.upper().startswith("XXX.") else value)
    return seer.psa_of_factor(factor) if seer.is_prostate_cancer(site, tissue) else None


def _interpretation(site: str | None, tissue: str | None, factor: str | None) -> str | None:
    return labelled(seer.INTERPRETATIONS)(factor) if seer.is_prostate_cancer(site, tissue) else None


def _gleason(
    site: str | None, tissue: str | None, clinical: str | None, *rest: str | None
) -> object:
    if clinical:
        return None if clinical.upper().startswith("X") else labelled(seer.GLEASON_SCORES)(clinical)
    sixth, eighth, diagnosed = rest
    if not (seer.is_prostate_cancer(site, tissue) and (year := _year(diagnosed))):
        return None
    return seer.gleason_of_factors(sixth, eighth, str(year))
