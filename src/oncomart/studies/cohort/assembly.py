"""From a study's patterns to its cohort: typed inputs, their ranges, and the last exclusions."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column
from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.learn.recipe import Predictor
from oncomart.stats.types import Flags, Floats
from oncomart.studies.cohort.exclusions import Remaining
from oncomart.studies.cohort.patterns_query import Patterns
from oncomart.studies.cohort.study_records import Records, input_values
from oncomart.studies.pattern_cohort import Cohort, Followed, Labels
from oncomart.studies.study_file import Study

MOST_LEVELS = 100
# A model takes values this far beyond those it was trained on, as a share of their span.
_RANGE_MARGIN = 0.1


def split_by_kind(records: Records, names: Collection[str]) -> tuple[list[str], list[str]]:
    """The columns to read as numbers, and those to read as text."""
    study, definitions = records.study, records.study.definitions()
    numbers, texts = [], []
    for name in names:
        kind, uses = records.type_of(name), definitions.get(name, [])
        has_levels = any(use.levels for use in uses)
        if records.is_number(name) and not has_levels:
            numbers.append(name)
        elif _is_scale(uses):
            raise InputError(
                f"{study.file}: predictors: {name} is not a number in every model, "
                "so it takes no bands, transform, spline or range"
            )
        elif kind == "BOOLEAN" and not has_levels:
            numbers.append(name)
        else:
            texts.append(name)
    return numbers, texts


def _is_scale(uses: list[Predictor]) -> bool:
    return any(use.bands or use.transform or use.spline or use.range for use in uses)


def assemble(
    records: Records, patterns: Patterns, contract_columns: Mapping[str, Column]
) -> tuple[Cohort, list[Remaining], dict[str, Input]]:
    """The cohort, the attrition that its predictors cause, and the inputs before that."""
    study, table = records.study, patterns.table

    def named(prefix: str) -> dict[str, pa.ChunkedArray]:
        names = [name for name in table.column_names if name.startswith(prefix)]
        return {name.removeprefix(prefix): table[name] for name in names}

    raw = named("input.")
    inputs = {n: _input(records, n, raw[n], contract_columns.get(n)) for n in raw}
    patient = None
    if "patient" in table.column_names:
        patient = np.unique(table["patient"].to_numpy(), return_inverse=True)[1]
    outcome = table["outcome"].to_numpy().astype(np.int64)
    cohort = Cohort(
        classes=study.kind.states,
        inputs=inputs,
        columns={name: input_values(item, raw[name]) for name, item in inputs.items()},
        outcome=outcome,
        is_event=np.isin(study.kind.states, study.positive_classes)[outcome],
        count=table["count"].to_numpy().astype(float),
        bucket=table["bucket"].to_numpy().astype(np.int64),
        labels={name: _labels(column) for name, column in named("label.").items()},
        flags={
            name: column.cast(pa.bool_()).fill_null(False).to_numpy()
            for name, column in named("flag.").items()
            if column.null_count < len(column) or name.startswith("only.")
        },
        patient=patient if patterns.patients_kept_apart else None,
        cluster=patient if patterns.repeats_matter else None,
        hospitals=table["hospital"].to_numpy() if study.hospital else None,
        patients_a_row=patterns.patients_a_row,
        followed=Followed(
            table["followup_time"].to_numpy(),
            table["followup_cause"].to_numpy().astype(np.int64),
            study.outcome.horizon,
        )
        if study.outcome.horizon
        else None,
    )
    kept, attrition = np.ones(len(cohort), bool), []
    for label, usable in requirements(study, inputs, cohort.columns):
        if (lost := kept & ~usable).any():
            kept &= usable
            attrition.append(Remaining.of(label, cohort, kept, lost, "data"))
    cohort = cohort.take(kept)
    narrowed = {name: _narrowed(item, cohort.columns[name]) for name, item in inputs.items()}
    columns = {n: narrowed[n].recode(values, inputs[n]) for n, values in cohort.columns.items()}
    return replace(cohort, inputs=narrowed, columns=columns), attrition, inputs


def requirements(
    study: Study, inputs: Mapping[str, Input], columns: Mapping[str, Floats]
) -> Iterator[tuple[str, Flags]]:
    """What the predictors ask of a row. A column that is never recorded asks nothing."""
    for name, uses in study.definitions().items():
        item, values = inputs[name], columns[name]
        if item.low is None and not item.levels:
            continue
        if any(use.missing == "refuse" for use in uses):
            yield f"{item.label}: recorded", ~np.isnan(values)
        if item.kind == "category":
            yield f"{item.label}: one of {item.accepted}", ~(values < 0)
        yield f"{item.label}: finite", ~np.isinf(values)
        if any(use.needs_positive for use in uses):
            yield f"{item.label}: above 0, for its logarithm", ~(values <= 0)
        for low, high in sorted({use.range for use in uses if use.range}):
            yield f"{item.label}: {low:g} to {high:g}", ~((values < low) | (values > high))


def model_input(item: Input, predictor: Predictor) -> Input:
    """A cohort's input as one model takes it."""
    low, high = predictor.range or (item.low, item.high)
    return item.model_copy(
        update={
            "low": low,
            "high": high,
            "positive": predictor.needs_positive,
            "if_missing": "refuse" if predictor.missing == "refuse" else "impute",
        }
    )


def _input(records: Records, name: str, values: pa.ChunkedArray, column: Column | None) -> Input:
    """Its `low` and `high` are the widest that could be allowed; both are None if it is empty."""
    uses = records.study.definitions().get(name, [])
    described: list[Predictor | Column] = [*uses, *([column] if column else [])]
    label = next((d.label for d in described if d.label), _in_words(name))
    unit = next((d.unit for d in described if d.unit), None)
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        seen = sorted(pc.unique(values).drop_null().to_pylist())
        declared = [level for use in uses for group in use.level_groups for level in group]
        order = declared or [*(column.values or () if column else ()), *seen]
        levels = tuple(level for level in dict.fromkeys(order) if level in set(seen))
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"{records.study.file}: {name} has more than {MOST_LEVELS} different values. "
                "Group them in a dbt model, or list the levels to use."
            )
        if seen and not levels:
            raise InputError(f"{records.study.file}: no row of {name} has any of its listed levels")
        return Input(name=name, kind="category", label=label, levels=levels)
    if values.null_count == len(values):
        kind = "boolean" if pa.types.is_boolean(values.type) else "number"
        return Input.model_validate({"name": name, "kind": kind, "label": label, "unit": unit})
    only_0_and_1 = records.is_integer(name) and set(pc.min_max(values).as_py().values()) <= {0, 1}
    if pa.types.is_boolean(values.type) or (only_0_and_1 and not _is_scale(uses) and not column):
        return Input(name=name, kind="boolean", label=label, low=0, high=1)
    low = column.min if column and column.min is not None else -math.inf
    high = column.max if column and column.max is not None else math.inf
    return Input(name=name, kind="number", label=label, unit=unit, low=low, high=high)


def _in_words(name: str) -> str:
    words = name.replace("_", " ").capitalize()
    return re.sub(r"(?i)\b(psa|bmi|isup|d)\b", lambda letters: letters[0].upper(), words)


def _narrowed(item: Input, values: Floats) -> Input:
    """Limit an input to what the cohort shows, rounded outwards so that it reveals no one."""
    known = values[np.isfinite(values)]
    if item.kind == "category":
        seen = np.unique(known[known >= 0]).astype(int)
        return item.model_copy(update={"levels": tuple(item.levels[code] for code in seen)})
    if item.kind == "boolean" or item.low is None or item.high is None or not len(known):
        return item.model_copy(update={"low": None, "high": None})
    least, greatest = float(known.min()), float(known.max())
    margin = _RANGE_MARGIN * (greatest - least) or 1.0
    digits = -math.floor(math.log10(margin))
    low = round(math.floor((least - margin) * 10**digits) / 10**digits, digits)
    high = round(math.ceil((greatest + margin) * 10**digits) / 10**digits, digits)
    low = max(low, 0.0 if least >= 0 else low, item.low if least >= item.low else low)
    high = min(high, item.high if greatest <= item.high else high)
    return item.model_copy(update={"low": low, "high": high})


def _labels(column: pa.ChunkedArray) -> Labels:
    names = sorted(pc.unique(column).drop_null().to_pylist())
    codes = pc.index_in(column, pa.array(names, pa.string())).fill_null(-1)
    return Labels(codes.to_numpy().astype(np.int64), tuple(names))
