"""The NHIS Sample Adult file, 2006 to 2018, as the `survey_adults` contract."""

from oncomart.contracts.contract import Contract
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.recoding import (
    Headers,
    code,
    copied,
    decoded,
    digits,
    labelled,
    number,
    recode,
    record_id,
)
from oncomart.intake.read.stream import Stream

FORMAT = "nhis"
SEXES = {1: "male", 2: "female"}
RACES = {1: "white", 2: "black", 3: "native_american", 4: "asian_pacific", 5: None, 6: "other"}
NOT_HISPANIC = 12
ANSWERS = {1: True, 2: False, 7: None, 8: None, 9: None}
NEVER, UNABLE = 95, 96
FREQUENCIES = {
    **{times: times for times in range(NEVER)},
    NEVER: 0,
    UNABLE: 0,
    **dict.fromkeys((97, 98, 99)),
}
UNKNOWN_BMI = 99.99


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    if not (has("WTFA_SA") and has("AGE_P")):
        return None
    key = [digits(has(field)) for field in ("SRVY_YR", "HHX", "FMX", "FPX")]
    outcome = has("SEX"), has("CANEV"), has("CNKIND20")
    rules = {
        "record_id": record_id(stream, *key),
        "year": digits(has("SRVY_YR")),
        "age_years": decoded(code, has("AGE_P")),
        "sex": decoded(labelled(SEXES), has("SEX")),
        "race": decoded(_race, has("RACERPI2"), has("HISPAN_I")),
        "bmi": decoded(_bmi, has("BMI")),
        # Without CNKIND20 the file would show non-cases only, and without CANEV cases only.
        "prostate_cancer": decoded(_prostate_cancer, *outcome) if all(outcome[1:]) else None,
        "vigorous_per_week": decoded(labelled(FREQUENCIES), has("VIGFREQW")),
        "moderate_per_week": decoded(labelled(FREQUENCIES), has("MODFREQW")),
        "strengthening_per_week": decoded(labelled(FREQUENCIES), has("STRFREQW")),
        "stratum": decoded(_stratum, has("STRAT_P"), has("PSTRAT")),
        "weight": copied(has("WTFA_SA")),
        "cluster": decoded(lambda old, new: code(old) or code(new), has("PSU_P"), has("PPSU")),
    }
    return recode(stream, contract, mapping, FORMAT, rules)


def _race(race: str | None, origin: str | None) -> str | None:
    return "hispanic" if code(origin) in range(NOT_HISPANIC) else labelled(RACES)(race)


def _bmi(text: str | None) -> float | None:
    """NCHS's CSV leaves the two implied decimals unapplied; no BMI reaches 100."""
    value = number(text)
    if value is not None and value >= 100:
        value /= 100
    return None if value == UNKNOWN_BMI else value


def _prostate_cancer(sex: str | None, any_cancer: str | None, prostate: str | None) -> bool | None:
    """Only men who have had a cancer are asked which kind."""
    if labelled(SEXES)(sex) == "female":
        return None
    answer = labelled(ANSWERS)
    return False if answer(any_cancer) is False else answer(prostate)


def _stratum(until_2015: str | None, from_2016: str | None) -> str | int | None:
    """The two designs reuse numbers for strata that have nothing in common."""
    return code(until_2015) if code(from_2016) is None else f"2016-{code(from_2016)}"
