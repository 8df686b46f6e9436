"""SEER's legacy text files, with Collaborative Stage codes, as the `registry_cases` contract."""

import csv
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from oncomart import assets
from oncomart.contracts.contract import Contract
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.recoding import (
    Headers,
    Rule,
    code,
    decoded,
    digits,
    identity,
    labelled,
    recode,
    record_id,
)
from oncomart.intake.read.stream import Stream

FORMAT = "seer"
PROSTATE = "C619"
CAUSE_PROSTATE, CAUSE_OTHER = "C61", "other"
FIRST_YEAR_OF_BIOPSY_GLEASON = 2010
SEXES = {1: "male", 2: "female", 9: None}
BEHAVIOURS = {0: "benign", 1: "borderline", 2: "in_situ", 3: "malignant"}
VITAL_STATUSES = {0: "dead", 1: "alive", 4: "dead"}
CAUSES = {None: None, 0: None, 28010: CAUSE_PROSTATE, 41000: None, 99999: None}  # SEER's groups
NO_RESULT = dict.fromkeys((0, 988, 997, 998, 999))
INTERPRETATIONS = {10: "elevated", 20: "normal", 30: "borderline", 80: None, **NO_RESULT}
GLEASON_SCORES = {**{score: score for score in range(2, 11)}, **NO_RESULT}
RACES = {
    1: "white",
    2: "black",
    3: "native_american",
    **dict.fromkeys(range(4, 98), "asian_pacific"),
    98: "other",
    99: None,
}
RECODED_RACES = {
    1: "white",
    2: "black",
    3: "native_american",
    4: "asian_pacific",
    7: "other",
    9: None,
}


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    if not (has("PRIMSITE") and has("PUBCSNUM", "YEAR_DX", "AGE_DX")):
        return None
    year, histology = has("YEAR_DX", "DATE_YR"), has("HISTO3V")
    person = [digits(field) for field in (has("REG"), has("PUBCSNUM")) if field]
    patient = person if has("PUBCSNUM") else [None]

    def of_prostate(decode: Callable[..., object], *fields: str | None) -> Rule | None:
        def guarded(site: str | None, tissue: str | None, *cells: str | None) -> object:
            return decode(*cells) if is_prostate_cancer(site, tissue) else None

        return decoded(guarded, has("PRIMSITE"), histology, *fields) if any(fields[:2]) else None

    races = RACES if has("RACE1V", "RACE") else RECODED_RACES
    tumour = digits(has("SEQ_NUM"))
    rules = {
        "record_id": record_id(stream, digits(year), *patient, tumour),
        "patient_id": identity(has, *patient),
        "year": digits(year),
        "age_years": decoded(age, has("AGE_DX")),
        "sex": decoded(labelled(SEXES), has("SEX")),
        "race": decoded(
            partial(race, races=races),
            has("RACE1V", "RACE", "RAC_RECY"),
            has("ORIGRECB", "NHIADE"),
        ),
        "primary_site": decoded(site_code, has("PRIMSITE")),
        "histology": decoded(code, histology),
        "behaviour": decoded(labelled(BEHAVIOURS), has("BEHO3V")),
        "psa_ng_ml": of_prostate(psa_of_factor, has("CS1SITE")),
        "psa_interpretation": of_prostate(labelled(INTERPRETATIONS), has("CS2SITE")),
        "gleason_score": of_prostate(gleason_of_factors, has("CS6SITE"), has("CS8SITE"), year),
        "tumour_size_mm": decoded(lambda size: tumour_size(code(size)), has("CSTUMSIZ")),
        "survival_months": decoded(
            lambda months: None if code(months) == 9999 else code(months), has("SRV_TIME_MON")
        ),
        "vital_status": decoded(labelled(VITAL_STATUSES), has("STAT_REC")),
        "cause_of_death": decoded(
            lambda cause: CAUSES.get(code(cause), CAUSE_OTHER), has("CODPUB")
        ),
    }
    return recode(stream, contract, mapping, FORMAT, rules)


def age(text: str | None) -> int | None:
    return None if code(text) == 999 else code(text)


def race(text: str | None, origin: str | None, races: dict[int, Any] = RACES) -> str | None:
    return "hispanic" if code(origin) in range(1, 9) else labelled(races)(text)


def site_code(text: str | None) -> str:
    """From `C619`, `619` or `C61.9-Prostate gland`."""
    found = re.fullmatch(r"c([0-9]{2})\.?([0-9])(-.*)?", (text or "").lower())
    if found:
        return f"C{found[1]}{found[2]}"
    if code(text) not in range(810):
        raise ValueError
    return f"C{code(text):03}"


def tumour_size(millimetres: int | None) -> int | None:
    """Codes from 990 say `microscopic`, `under 2 cm` or `unknown`: none is a measurement."""
    return None if millimetres is None or millimetres >= 990 else millimetres


@cache
def _prostate_histologies() -> list[range]:
    """Site-specific factors mean PSA and Gleason score only for these: lymphomas reuse them."""
    seed = assets.DBT_PROJECT / "seeds" / "prostate_histologies.csv"
    rows = csv.DictReader(seed.read_text(encoding="utf-8").splitlines())
    return [range(int(row["first_code"]), int(row["last_code"]) + 1) for row in rows]


def is_prostate_cancer(site: str | None, histology: str | None) -> bool:
    tissue = code(histology)
    in_schema = tissue is None or any(tissue in span for span in _prostate_histologies())
    return site_code(site) == PROSTATE and in_schema


def psa_of_factor(text: str | None) -> str | None:
    tenths = code(text)
    if tenths is None or tenths in NO_RESULT:
        return None
    if tenths == 1:
        return "<=0.1"
    if 980 <= tenths <= 990:
        return ">=98"
    if not 1 < tenths < 980:
        raise ValueError
    return f"{tenths / 10:.1f}"


def gleason_of_factors(
    of_largest_specimen: str | None, at_biopsy: str | None, year: str | None
) -> int | None:
    diagnosed = code(year)
    if diagnosed is None:
        raise ValueError
    recent = diagnosed >= FIRST_YEAR_OF_BIOPSY_GLEASON
    return labelled(GLEASON_SCORES)(at_biopsy if recent else of_largest_specimen)
