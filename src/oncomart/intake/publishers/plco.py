"""PLCO's ovarian and prostate files, one row a participant, as either marker contract."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.recoding import (
    MISSING,
    Headers,
    Rule,
    blanked,
    code,
    constant,
    copied,
    decoded,
    labelled,
    recode,
)
from oncomart.intake.read.stream import PROBLEM, Stream, plain

FORMAT = "plco"
ROUNDS = range(6)
FAMILY_HISTORY = {0: False, 1: True, 9: None}  # 9 is "possibly"
BOTH_OVARIES_REMOVED = {0: False, 1: False, 2: False, 3: False, 4: True, 5: None, 8: None}
INVASIVE_SITE = {1: True, 2: True, 3: True, 4: False, 5: False, 6: False}
INVASIVE_BEHAVIOUR = {1: False, 2: False, 3: True}
STAGES = {1: "I", 2: "II", 3: "III", 4: "IV"}  # the hundreds of a code such as 310
ASSAYS = {1: "CA-125I", 2: "CA-125II"}


@dataclass(frozen=True)
class Trial:
    marker: str
    organ: str
    family_history: tuple[str, ...]
    cancer: tuple[str, ...]
    diagnosis_day: tuple[str, ...]


TRIALS = (
    Trial("ca125", "ovar", ("ovarsumm_fh", "ovar_fh"), ("ovar_cancer",), ("ovar_cancer_diagdays",)),
    Trial(
        "psa",
        "pros",
        ("pros_fh",),
        ("pros_cancer", "confirmed_pros"),
        ("pros_cancer_diagdays", "candxdaysp"),
    ),
)


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    trials = [trial for trial in TRIALS if has.matching(rf"{trial.marker}_level[0-5]$")]
    if not (has("plco_id") and trials):
        return None
    if len(trials) > 1:
        raise InputError(
            f"{stream.file.name}: it holds both CA-125 and PSA levels; load PLCO's ovarian and "
            "prostate files one at a time"
        )
    trial = trials[0]
    if contract.name == "marker_results":
        stream = _one_row_a_test(stream, trial.marker)
        rules = _result_rules(Headers(stream), trial)
    else:
        rules = _subject_rules(has, trial, stream.file.name, mapping)
    rules |= {"patient_id": copied(has("plco_id"), missing="^$"), "marker": constant(trial.marker)}
    return recode(stream, contract, mapping, FORMAT, rules)


def _subject_rules(
    has: Headers, trial: Trial, name: str, mapping: Mapping
) -> dict[str, Rule | None]:
    cancer, day = has(*trial.cancer), has(*trial.diagnosis_day)
    site, behaviour = (has(f"{trial.organ}_{item}") for item in ("cancer_site", "behavior"))
    needed = {trial.cancer[0]: cancer, trial.diagnosis_day[0]: day}
    if trial.organ == "ovar":  # ovar_cancer alone includes borderline tumours
        needed["ovar_cancer_site"] = site or behaviour
    absent = [column for column, header in needed.items() if not header]
    if absent and "diagnosis_day" not in mapping.columns:
        raise InputError(
            f"{name}: this PLCO file lacks {', '.join(absent)}, so cancers are unknown"
        )
    kind = (site, behaviour) if trial.organ == "ovar" else (None, None)

    def if_invasive(decode: Callable[[str | None], object], field: str | None) -> Rule | None:
        def guarded(value: str | None, *tumour: str | None) -> object:
            return decode(value) if _is_invasive(*tumour) else None

        return decoded(guarded, field, cancer, *kind) if field else None

    return {
        "baseline_age_years": copied(has("age")),
        "family_history": decoded(labelled(FAMILY_HISTORY), has(*trial.family_history)),
        "oophorectomy": decoded(_oophorectomy, has("ovariesr_f"), has("orem_fyro")),
        "diagnosis_day": if_invasive(_known_day, day),
        "last_followup_day": copied(has(f"{trial.organ}_exitdays")),
        "stage": if_invasive(_stage, has(f"{trial.organ}_stage", f"{trial.organ}_stage_7e")),
    }


def _is_invasive(cancer: str | None, site: str | None, behaviour: str | None) -> bool:
    if not labelled({0: False, 1: True})(cancer):
        return False
    by_site = labelled(INVASIVE_SITE)(site)
    return labelled(INVASIVE_BEHAVIOUR)(behaviour) is not False if by_site is None else by_site


def _known_day(text: str | None) -> int:
    """A cancer without its day would pass for no cancer."""
    day = code(text)
    if day is None:
        raise ValueError
    return day


def _stage(text: str | None) -> str | None:
    return STAGES.get((code(text) or 0) // 100)


def _oophorectomy(removed: str | None, year_of_removal: str | None) -> bool | None:
    return code(year_of_removal) == -1 or labelled(BOTH_OVARIES_REMOVED)(removed)


def _result_rules(has: Headers, trial: Trial) -> dict[str, Rule | None]:
    return {
        "day": copied(has(f"{trial.marker}_days")),
        "value": copied(has(f"{trial.marker}_level")),
        "indication": constant("screening"),
        "assay": decoded(labelled(ASSAYS), has(f"{trial.marker}_src")),
    }


def _one_row_a_test(stream: Stream, marker: str) -> Stream:
    """`ca125_level0` to `ca125_level5` become `ca125_level`, in a row for each level given."""
    has = Headers(stream)
    rounds = [number for number in ROUNDS if has(f"{marker}_level{number}")]
    stacked = {
        f"{marker}_{item}": [has(f"{marker}_{item}{number}") for number in rounds]
        for item in ("level", "days", "src")
    }
    stacked = {name: headers for name, headers in stacked.items() if any(headers)}
    sources = {header for headers in stacked.values() for header in headers if header}

    def stack(chunk: pa.Table, headers: list[str | None]) -> pa.Array:
        absent = pa.nulls(chunk.num_rows, pa.string())
        return pa.concat_arrays(
            [plain(blanked(chunk[h], MISSING)) if h else absent for h in headers]
        )

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        for chunk in stream.read(sources | (set(wanted) - stacked.keys())):
            columns = {name: stack(chunk, headers) for name, headers in stacked.items()}
            tested = np.array(pc.is_valid(columns[f"{marker}_level"])).reshape(len(rounds), -1)
            if PROBLEM in chunk.column_names:  # an unreadable line must still reach quarantine
                tested[0] |= np.array(pc.is_valid(chunk[PROBLEM]))
            person, round_number = np.nonzero(tested.T)
            tests = chunk.take(person)
            for name, cells in columns.items():
                tests = tests.append_column(name, cells.take(round_number * len(chunk) + person))
            yield tests

    return replace(stream, columns=(*stream.columns, *stacked), read=read)
