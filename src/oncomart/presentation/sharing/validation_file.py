"""How one model did at one hospital, as a small file of aggregates."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from oncomart.errors import InputError
from oncomart.files import fingerprint, write_json
from oncomart.learn.published import origin_of
from oncomart.presentation.sharing.outgoing import Outgoing
from oncomart.workspace import Workspace

MOST_BYTES = 100_000
Label = Annotated[str, Field(max_length=300, pattern=r"^\P{C}*$")]


class SharedFigure(BaseModel, frozen=True, allow_inf_nan=False):
    value: float
    ci_low: float | None = None
    ci_high: float | None = None

    @model_validator(mode="after")
    def _is_within_its_interval(self) -> Self:
        given = [each for each in (self.ci_low, self.value, self.ci_high) if each is not None]
        if given != sorted(given):
            raise ValueError("the value is outside its interval")
        return self


class HospitalValidation(BaseModel, frozen=True):
    format: Literal["oncomart validation, first form"]
    hospital: Label
    cohort: Label  # a digest that stays the same while the hospital's cohort grows
    model: Label
    fingerprint: Label
    recipe: Label
    outcome: Label
    predicts: Label  # the model's own classes that were judged, whatever they are called here
    evaluation: Label
    as_of: date
    synthetic: bool
    n: int | None = Field(ge=0)
    events: int | None = Field(ge=0)
    metrics: dict[Label, SharedFigure]


def write_validation(
    workspace: Workspace, study: str, model: str, path: Path, hospital: str | None = None
) -> HospitalValidation:
    found = Outgoing(workspace, study, model)
    row, facts = found.row, found.shown.study
    known_as = row if row["kind"] == "published" else origin_of(found.stored()).model_dump()
    if not known_as["fingerprint"]:
        raise InputError(f"An earlier oncomart validated {model}. Run `oncomart train {study}`.")
    content = {
        "format": "oncomart validation, first form",
        "hospital": hospital or workspace.root.name,
        "cohort": _cohort(found),
        "model": row["title"],
        "fingerprint": known_as["fingerprint"],
        "recipe": known_as["recipe"],
        "outcome": " ".join(filter(None, (facts["outcome_label"], facts["horizon_label"]))),
        "predicts": _judged_classes(found),
        "evaluation": row["validated_by"],
        "as_of": facts["as_of"],
        "synthetic": facts["synthetic"],
        "metrics": found.figures,
        **found.size,
    }
    try:
        validation = HospitalValidation.model_validate(content)
    except ValidationError as error:
        raise InputError(f"The validation cannot be written: {_fault(error)}.") from None
    write_json(path, validation.model_dump(mode="json"))
    return validation


def read_validation(path: Path) -> HospitalValidation:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES:,} bytes, so it is no validation.")
    try:
        return HospitalValidation.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeError) as error:
        fault = _fault(error) if isinstance(error, ValidationError) else "it is not UTF-8 text"
        raise InputError(f"{path} is not from `oncomart models validation`: {fault}.") from None


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*(ascii(part)[:60] for part in first["loc"]), first["msg"]])


def _judged_classes(found: Outgoing) -> str:
    """One equation may be judged on any cancer in one study, and on high grade in another."""
    release = found.snapshot.release
    equation = release.equation(found.model) if found.row["kind"] == "published" else None
    card = (equation or found.stored()).card
    if len(card.classes) <= 2:
        return "its outcome"
    own = card.predicts.get(found.shown.study["outcome_class"])
    return ", ".join(own or release.studies[found.exact.name].positive_classes)


def _cohort(found: Outgoing) -> str:
    study = found.snapshot.release.studies[found.exact.name]
    batches = found.snapshot.rows("quality.batches", status="accepted")
    used = found.exact.rows("batches").distinct("source_batch_id")
    sources = {batch["source"] for batch in batches if batch["batch_id"] in used}
    own = [(b["sequence"], b["batch_id"]) for b in batches if b["source"] in sources]
    first = min(own, default=str(found.snapshot.release.workspace.root))
    return fingerprint(first, study.table, [step.where for step in study.include])
