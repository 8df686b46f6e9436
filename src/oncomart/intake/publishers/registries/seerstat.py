"""SEER*Stat case listings, whose cells are labels, as the `registry_cases` contract."""

import re
from collections.abc import Callable
from dataclasses import replace

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.parse.demographics import read_category
from oncomart.intake.publishers.recoding import (
    Headers,
    Rule,
    code,
    constant,
    decoded,
    digits,
    identity,
    recode,
    record_id,
)
from oncomart.intake.publishers.registries import seer
from oncomart.intake.read.seerstat_dictionary import FORMAT
from oncomart.intake.read.stream import Stream

NOT_COLLECTED = re.compile(r"blank\(s\)|na$|\.$|not applicable")
NO_VALUE = re.compile(
    r"blank\(s\)|na$|\.$|unknown|not (documented|applicable|available)|test ordered|no needle"
    r"|lab value not available|non-hispanic unknown|other unspecified|tumor size not consistent"
)
RACES = ("hispanic", *filter(None, seer.RACES.values()))
SITES = {"prostate": "C619", "testis": "C629", "penis": "C609", "other male genital organs": "C639"}
BEHAVIOURS = {
    "benign": "benign",
    "borderline malignancy": "borderline",
    "in situ": "in_situ",
    "malignant": "malignant",
}
PSA_BOUNDS = {
    "0.1 or less": "<=0.1",
    "98.0 ng/ml or greater": ">=98",
    "1,000 ng/ml or greater": ">=1000",
}


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    recodes = has.matching(r"(age|race|race_and_origin|site|psa_lab_value|gleason.+)_recode")
    if not recodes and stream.format != FORMAT:
        return None

    def first(*patterns: str) -> str | None:
        return next((header for pattern in patterns for header in has.matching(pattern)), None)

    year = _labels(_year, has("Year of diagnosis"))
    patient = digits(has("Patient ID"))
    tumour = _labels(_sequence, has("Sequence number"))
    single_ages = first("age_recode_with_single_ages", "age_at_diagnosis$")
    site = first("primary_site$", "primary_site_labeled$")
    psa = has.matching(r"psa_(prostatic_specific_antigen_)?lab_value")
    gleason = [*has.matching("gleason_score_clinical"), *has.matching("gleason_patterns_clinical")]
    rules = {
        "record_id": record_id(stream, year, patient, tumour),
        "patient_id": identity(has, patient),
        "year": year,
        "age_years": _labels(
            _age,
            single_ages or first("age_recode"),
            note="" if single_ages else "the middle of the age group",
        ),
        "sex": _labels({"male": "male", "female": "female"}.__getitem__, has("Sex")),
        "race": decoded(
            _race,
            first("race_and_origin_recode", "race_recode_w_b_ai", "race_ethnicity", "race_recode"),
            first("origin_recode", "nhia", "spanish_hispanic_origin", "hispanic"),
        ),
        "primary_site": _labels(seer.site_code, site)
        or _labels(SITES.__getitem__, first("site_recode"))
        or _implied_site(stream, mapping, [*psa, *gleason]),
        "histology": _labels(code, first("histologic_type_icd_o_3$")),
        "behaviour": _labels(BEHAVIOURS.__getitem__, first("behavior_code_icd_o_3$")),
        "psa_ng_ml": _labels(_psa, *psa),
        "gleason_score": _labels(_gleason, *gleason),
        "tumour_size_mm": _labels(_size, *has.matching("(cs_)?tumor_size")),
        "survival_months": _labels(code, first("survival_months$")),
        "vital_status": _labels(str, first("vital_status_recode")),
        "cause_of_death": _labels(_cause, first("cod_to_site_rec")),
    }
    return recode(stream, contract, mapping, seer.FORMAT, rules)


def _implied_site(stream: Stream, mapping: Mapping, prostate_items: list[str]) -> Rule | None:
    """A listing of prostate cancers alone often leaves the site out."""
    if "primary_site" in mapping.columns:
        return None
    if stream.constants.get("primary_site"):  # the dictionary records the selection
        return constant(stream.constants["primary_site"])
    fault = (
        "the listing has no site, and nothing in the row shows it. If all are prostate cancers, "
        "add the mapping line `columns: {primary_site: {constant: C619}}`"
    )
    if not prostate_items:
        raise InputError(f"{stream.file.name}: {fault}.")

    def site(*cells: str | None) -> str:
        if not any(cell and not NOT_COLLECTED.match(cell.lower()) for cell in cells):
            raise ValueError
        return seer.PROSTATE

    rule = decoded(site, *prostate_items, note="which only prostate cancers have")
    return rule and replace(rule, fault=fault)


def _labels(decode: Callable[[str], object], *fields: str | None, note: str = "") -> Rule | None:
    """Decode the first field that has a value: SEER splits some items by year of diagnosis."""

    def first_value(*cells: str | None) -> object:
        labels = (cell.lower() for cell in cells if cell)
        values = (decode(label) for label in labels if not NO_VALUE.match(label))
        return next((value for value in values if value is not None), None)

    return decoded(first_value, *fields, note=note) if fields else None


def _groups(pattern: str, label: str) -> tuple[str, ...]:
    found = re.fullmatch(pattern, label, re.ASCII)
    if not found:
        raise ValueError
    return found.groups()


def _year(label: str) -> str:
    return _groups(r"(\d{4})(?:\.0+)?", label)[0]


def _sequence(label: str) -> int:
    """The number that legacy files give. Tumours that are not malignant count from 60."""
    first = 0 if "primar" in label else 60
    if label.startswith(("one primary only", "only one")):
        return first
    return first + int(_groups(r"(\d+)(?:st|nd|rd|th) of .*", label)[0])


def _age(label: str) -> int:
    low, high = _groups(r"(\d+)(?:\+|-(\d+))?(?: years?)?", label)
    return (int(low) + int(high or low)) // 2


def _race(race: str | None, origin: str | None) -> str | None:
    if origin and not re.match(r"non-|unknown|blank|na$|\.$", origin.lower()):
        if not re.search("[a-z]", origin.removeprefix("code")):
            raise ValueError
        return "hispanic"
    if not race or NO_VALUE.match(race.lower()):
        return None
    found = "other" if race.lower().startswith("other (") else read_category(race, RACES)
    if found not in RACES:
        raise ValueError
    return found


def _cause(label: str) -> str | None:
    """SEER gives groups of causes, and no codes."""
    if label.startswith(("alive", "state dc")):
        return None
    return seer.CAUSE_PROSTATE if label == "prostate" else seer.CAUSE_OTHER


def _psa(label: str) -> str:
    for start, bound in PSA_BOUNDS.items():
        if label.startswith(start):
            return bound
    return _groups(r"(\d+(?:[.,]\d0?)?)", label)[0].replace(",", ".")


def _gleason(label: str) -> int | None:
    if label.startswith("gleason score"):
        return int(_groups(r"gleason score (\d+)", label)[0])
    patterns = _groups(r"primary pattern (\d|unknown), secondary pattern (\d|unknown)", label)
    return None if "unknown" in patterns else sum(map(int, patterns))


def _size(label: str) -> int | None:
    return seer.tumour_size(int(_groups(r"(\d+)(?:\.0+| \(.*)?", label)[0]))
