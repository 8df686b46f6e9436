"""A study: the YAML file that names a cohort, an outcome, predictors and models."""

import re
from collections.abc import Mapping
from datetime import date as Date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from oncomart.documents import Document, load_document
from oncomart.errors import InputError
from oncomart.files import fingerprint, read_json
from oncomart.learn.families import checked, family_named
from oncomart.learn.onnx.card import OUTPUTS
from oncomart.learn.recipe import Name, Predictor, PredictorOrEmpty, Recipe, Share, Step
from oncomart.studies.outcomes.kind import OutcomeKind, kind_of
from oncomart.studies.outcomes.outcome_setting import OutcomeSetting
from oncomart.tables import Table
from oncomart.workspace import Workspace

BUCKETS = 20  # a hash puts each patient in one; folds and the holdout are sets of buckets
DEFAULT_HOLDOUT = 0.15
CheckedRecipe = Annotated[Recipe, AfterValidator(checked)]


class Requirement(Document):
    sensitivity: Share | None = None
    specificity: Share | None = None

    @property
    def named(self) -> tuple[str, float]:
        """The measure, and the share that is required of it."""
        return next(iter(self.model_dump(exclude_none=True).items()))

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.sensitivity is None) == (self.specificity is None):
            raise ValueError("require either a sensitivity or a specificity")
        return self


class Validation(Document):
    bootstrap: int = Field(default=1000, ge=0, le=10_000)
    seed: int = Field(default=1, ge=0)
    folds: Literal[2, 4, 5, 10, 20] = 10
    holdout: float | None = Field(default=None, ge=0.05, le=0.5)
    temporal_from: Date | None = None


class Survey(Document):
    """SQL expressions over the study's table."""

    weight: str
    stratum: str = "1"
    cluster: str


class Screening(Document):
    """Compares rules for a serial marker. The table must be shaped like `marker_tests`."""

    marker_cutoff: float = Field(gt=0)
    # A rise per month. It turns on the four conditions.
    velocity_cutoff: float | None = Field(default=None, gt=0)
    specificity: Share


class Study(Document):
    name: Name
    file: Path = Field(exclude=True)
    title: str = ""
    description: str = ""
    table: str
    key: Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = (
        Field(default=("record_id",), min_length=1)
    )
    patient: str | None = None
    site: str | None = None
    hospital: str | None = None
    date: str | None = None
    include: tuple[Step, ...] = ()
    outcome: OutcomeSetting
    predictors: dict[str, PredictorOrEmpty] = Field(default={}, max_length=200)
    models: dict[Name, CheckedRecipe] = Field(
        default={"full": Recipe()}, min_length=1, max_length=50
    )
    validation: Validation = Validation()
    threshold: Share | Requirement | None = None
    rule: Step | None = None
    diagnosed: str | None = None
    subgroups: tuple[str, ...] = ()
    severity: str | None = None
    describe: tuple[str, ...] = ()
    combinations: tuple[Step, ...] = Field(default=(), max_length=5)
    survey: Survey | None = None
    screening: Screening | None = None
    prevalence: Share | None = None
    enriched_above: Share | None = None
    anticipated_r2: Share | None = None  # Cox-Snell
    maturity_days: int = Field(default=0, ge=0, le=36_500)
    worklist_days: int | None = Field(default=365, ge=1, le=36_500)
    promotion: Literal["manual", "if_better"] = "manual"

    @property
    def definition(self) -> str:
        """Changes when any setting does, and not when only comments or layout do."""
        return fingerprint(self.model_dump_json(exclude_defaults=True))

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    @classmethod
    def from_stored(cls, workspace: Workspace, content: dict[str, Any]) -> Self:
        return cls.model_validate(content | {"file": workspace.studies / f"{content['name']}.yml"})

    @property
    def mart(self) -> str:
        """The name of its table, which may be written with the schema or without."""
        return self.table.removeprefix("marts.")

    @property
    def kind(self) -> OutcomeKind:
        return kind_of(self.outcome)

    @property
    def positive_classes(self) -> tuple[str, ...]:
        return self.kind.positive_classes

    @property
    def positive_name(self) -> str:
        return self.kind.positive_name

    @property
    def predicts(self) -> str:
        """Versions can be compared only while this stays the same."""
        return self.kind.predicts

    @property
    def builds_on(self) -> list[str]:
        """The other studies whose models its recipes combine."""
        named = [base for recipe in self.models.values() for base in recipe.of]
        return [base.partition("/")[0] for base in named if "/" in base]

    @property
    def holdout(self) -> float | None:
        """Families that are too slow to cross-validate need a holdout."""
        slow = not all(family_named(recipe.family).is_quick for recipe in self.models.values())
        return self.validation.holdout or (DEFAULT_HOLDOUT if slow else None)

    def tables_read(self, marts: Mapping[str, Table]) -> dict[str, Table]:
        """The study's table first, then any other that one of its conditions names."""
        own = f"marts.{self.mart}"
        if own not in marts:
            known = ", ".join(name.removeprefix("marts.") for name in marts)
            raise InputError(
                f"{self.file}: table: there is no dbt model or seed named {self.table}. "
                f"Choose from: {known}."
            )
        named = re.findall(r"marts\.\w+", self.model_dump_json(exclude={"table", "description"}))
        return {name: marts[name] for name in (own, *named) if name in marts}

    def predictors_of(self, recipe: Recipe) -> dict[str, Predictor]:
        if recipe.family == "combined":
            return {}
        chosen = dict.fromkeys(self.predictors) if recipe.predictors is None else recipe.predictors
        return {name: own or self.predictors[name] for name, own in chosen.items()}

    def definitions(self) -> dict[str, list[Predictor]]:
        """Each predictor's column, with every way in which a model uses it."""
        found: dict[str, list[Predictor]] = {}
        for recipe in self.models.values():
            for name, predictor in self.predictors_of(recipe).items():
                found.setdefault(name, []).append(predictor)
        return found

    @model_validator(mode="before")
    @classmethod
    def _family_by_default(cls, given: Any) -> Any:
        try:
            family = kind_of(OutcomeSetting.model_validate(given.get("outcome"))).default_family
        except ValueError:
            return given  # the field's own validation says why
        if not (family and isinstance(models := given.get("models", {"full": {}}), dict)):
            return given
        own = {n: {"family": family} | m if isinstance(m, dict) else m for n, m in models.items()}
        return given | {"models": own}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for name, recipe in self.models.items():
            for predictor, own in (recipe.predictors or {}).items():
                if own is None and predictor not in self.predictors:
                    raise ValueError(f"model {name} uses {predictor}, which is not in predictors")
            for predictor in (each for pair in recipe.interactions for each in pair):
                if predictor not in self.predictors_of(recipe):
                    raise ValueError(
                        f"model {name}: interactions: {predictor} is not its predictor"
                    )
            if recipe.family != "combined" and not self.predictors_of(recipe):
                raise ValueError(f"model {name} has no predictors")
        if shared := [name for name in self.outcome.columns if name in self.definitions()]:
            raise ValueError(f"the outcome cannot also be a predictor, as {shared[0]} is")
        self.kind.check(self.models, [name for name, value in self if value])
        if taken := sorted(OUTPUTS & self.definitions().keys()):
            raise ValueError(f"{taken[0]} names an output of every model: rename that column")
        if self.maturity_days and not self.date:
            raise ValueError("maturity_days needs a date column")
        if self.validation.temporal_from and not self.date:
            raise ValueError("temporal_from needs a date column")
        return self


def load_studies(workspace: Workspace, problems: dict[str, str] | None = None) -> dict[str, Study]:
    """By name, with those that build on another study's models last.

    A file that cannot be read goes to `problems`, and its last trained definition stands in, so
    that a slip in editing never takes a study's patients off the worklist. So it is with the
    missing file of a promoted study.
    """
    studies, problems = [], {} if problems is None else problems
    files = {path.stem: path for path in sorted(workspace.studies.glob("[!.]*.y*ml"))}
    for state in workspace.versions.glob("*/state.json"):
        if (name := state.parent.name) not in files and _is_promoted(state):
            files[name] = workspace.studies / f"{name}.yml"
            problems[name] = (
                f"{files[name]} is missing, so its promoted model scores by the copy in "
                f"{state.parent}. Restore the file, or run `oncomart models retire {name}`."
            )
    for path in sorted(files.values()):
        for file in (path, last_trained_file(workspace, path.stem)):
            try:
                studies.append(load_document(file, Study, name=path.stem, file=file))
                break
            except InputError as error:
                problems.setdefault(path.stem, str(error))
    studies.sort(key=lambda s: bool(s.builds_on))
    return {study.name: study for study in studies}


def _is_promoted(state: Path) -> bool:
    return any(live["status"] == "promoted" for live in read_json(state)["history"][-1:])


def load_study(workspace: Workspace, name: str) -> Study:
    problems: dict[str, str] = {}
    studies = load_studies(workspace, problems)
    if name not in studies:
        unknown = f"No study is named {name}. Choose from: {', '.join(studies)}."
        raise InputError(problems.get(name, unknown))
    return studies[name]


def stored_study(workspace: Workspace, study: str, version: str | None = None) -> Study:
    """The definition that a version was trained on; by default, the last that was tried."""
    file = last_trained_file(workspace, study)
    file = file.parent / version / file.name if version else file
    return load_document(file, Study, name=study, file=file)


def last_trained_file(workspace: Workspace, study: str) -> Path:
    return workspace.versions / study / "study.yml"
