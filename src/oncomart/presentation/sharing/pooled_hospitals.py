"""Several hospitals' validations of one model, pooled, and shown as text, JSON or a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oncomart.errors import InputError
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.sharing.validation_file import HospitalValidation, read_validation
from oncomart.presentation.views.side_by_side import point, pooled_table
from oncomart.stats.pooling import SCALES, can_pool, pool
from oncomart.stats.types import Estimate

MOST_FILES = 500
_METHOD = (
    "Random effects, by REML with Hartung and Knapp's 95% intervals. AUC and C are pooled as log "
    "odds, and observed over expected as its logarithm."
)
_FEW = "With so few hospitals, how much they differ is itself uncertain, and so is each interval."
_ENOUGH_HOSPITALS = 5


@dataclass(frozen=True)
class PooledHospitals:
    hospitals: dict[str, HospitalValidation]  # by names that differ
    figures: dict[str, Row]

    @property
    def first(self) -> HospitalValidation:
        return next(iter(self.hospitals.values()))

    @property
    def title(self) -> str:
        return f"{self.first.model}, at {len(self.hospitals)} hospitals"

    def summary(self) -> dict[str, Any]:
        return {
            **self.first.model_dump(include={"model", "outcome", "synthetic"}),
            "metrics": self.figures,
            "hospitals": [each.model_dump(mode="json") for each in self.hospitals.values()],
        }

    def lines(self) -> Iterator[str]:
        yield self.title + " (SYNTHETIC data)" * self.first.synthetic
        yield f"Outcome: {self.first.outcome}"
        for name, hospitals, average, new in self._table().rows:
            yield f"{name}, from {hospitals} hospitals: {average}. At a new one: {new}."
        yield from self._remarks()

    def blocks(self) -> list[ui.Block]:
        sizes = [
            [name, wording.words(each.evaluation), *map(numbers.count, (each.n, each.events))]
            for name, each in self.hospitals.items()
        ]
        return [
            ui.Heading(self.title, 1),
            ui.Text(f"Outcome: {self.first.outcome}", "lead"),
            *[wording.SYNTHETIC] * self.first.synthetic,
            self._table(),
            *(ui.Text(text, "small") for text in self._remarks()),
            *map(self._forest, self.figures),
            ui.Heading("The hospitals"),
            ui.TextTable(
                ["Hospital", "Validation", "Records", "With the outcome"], sizes, labels=2
            ),
            ui.Text("A dash is a count that disclosure control kept at its hospital.", "small"),
        ]

    def _table(self) -> ui.TextTable:
        rows = (r | {"metric": m, "sites": len(r["hospitals"])} for m, r in self.figures.items())
        return pooled_table(Rows(rows), "hospital")

    def _remarks(self) -> Iterator[str]:
        yield _METHOD
        if len(self.hospitals) < _ENOUGH_HOSPITALS:
            yield _FEW
        if len({each.fingerprint for each in self.hospitals.values()}) > 1:
            yield "These are different fits of one recipe, so the figures judge the recipe."
        for metric, row in self.figures.items():
            if absent := [name for name in self.hospitals if name not in row["hospitals"]]:
                yield f"{wording.metric(metric)} leaves out {', '.join(absent)}, with no interval."

    def _forest(self, metric: str) -> ui.Figure:
        pooled, title = self.figures[metric], wording.metric(metric)
        own = {name: vars(self.hospitals[name].metrics[metric]) for name in pooled["hospitals"]}
        new = {"ci_low": pooled["prediction_low"], "ci_high": pooled["prediction_high"]}
        own |= {"▸ Pooled": pooled, "▸ A new hospital": pooled | new}
        rows = [point(name, row) for name, row in own.items()]
        x, ideal = axis("x", title, zero=False), wording.IDEAL.get(metric)
        return ui.Figure(title, plain.intervals(rows, "Hospital", x, reference=ideal))


def pool_files(paths: Sequence[Path], *, refitted: bool = False) -> PooledHospitals:
    """With `refitted`, the files may be of different fits of one recipe."""
    if not 2 <= len(paths) <= MOST_FILES:
        raise InputError(f"Pooling takes the files of 2 to {MOST_FILES} hospitals.")
    files = [(path, read_validation(path)) for path in paths]
    hospitals: dict[str, HospitalValidation] = {}
    for position, (path, validation) in enumerate(files):
        for earlier_path, earlier in files[:position]:
            if clash := _clash(earlier, validation, refitted):
                raise InputError(f"{earlier_path} and {path} {clash}.")
        is_shared = sum(other.hospital == validation.hospital for _, other in files) > 1
        hospitals[validation.hospital + f" ({path})" * is_shared] = validation
    figures = {}
    for metric in SCALES:
        given = {name: _estimate(each, metric) for name, each in hospitals.items()}
        usable = {name: estimate for name, estimate in given.items() if can_pool(metric, estimate)}
        if len(usable) > 1:
            pooled = pool(metric, list(usable.values()))
            figures[metric] = pooled._asdict() | {"hospitals": list(usable)}
    if not figures:
        raise InputError("No figure has an interval at two of these hospitals.")
    return PooledHospitals(hospitals, figures)


def _clash(a: HospitalValidation, b: HospitalValidation, refitted: bool) -> str | None:
    if a.recipe != b.recipe:
        return "are of different models"
    if a.fingerprint != b.fingerprint and not refitted:
        return (
            "are of different models, with the same inputs and outcome. If they are one recipe, "
            "fitted without each hospital in turn, add --refitted"
        )
    if a.predicts != b.predicts:
        return f"judge the model on different outcomes: {a.outcome}, and {b.outcome}"
    if a.cohort == b.cohort or a.metrics == b.metrics:
        return "are of the same patients, who would count twice"
    if a.synthetic != b.synthetic:
        return "mix synthetic data with real"
    return None


def _estimate(validation: HospitalValidation, metric: str) -> Estimate:
    figure = validation.metrics.get(metric)
    return Estimate(*figure.model_dump().values()) if figure else Estimate(float("nan"))
