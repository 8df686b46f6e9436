"""Fitting a candidate, and predicting each patient from fits that never saw them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.fitted import Fitted, settled
from oncomart.learn.parallel import started
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionTrainer
from oncomart.learn.tuning.classifier import ClassifierTrainer
from oncomart.stats.types import Flags, Floats, NotEstimable
from oncomart.studies.candidates import Candidate
from oncomart.studies.cohort.patterns_query import LATE, PERIOD, SITE
from oncomart.studies.outcomes.sample import Sample, Sampling
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import attempt
from oncomart.studies.study_file import BUCKETS, Requirement, Study
from oncomart.studies.validation.thresholding import choose_cutoff, choose_threshold

MOST_SITES = 30
_PATTERNS_FOR_THREADS = 30_000
_FEWEST_HELD_OUT = 2  # of each class: one gives no interval, and no test between models
Split = tuple[Flags, Flags]  # the patterns to learn from, and those to predict
Scores = dict[str, Floats]  # of each pattern, by view


@dataclass
class Evaluation:
    """By view, each pattern's score, and the Youden cut-off of the fit that gave it. NaN if the
    pattern was not predicted."""

    scores: Scores
    youden: Scores
    failures: list[str] = field(default_factory=list)


@dataclass
class Validated:
    candidate: Candidate
    fitted: Fitted | None
    training: Flags
    evaluations: dict[str, Evaluation]
    validated_by: str
    threshold: float | None

    @property
    def name(self) -> str:
        return self.candidate.name


class Validator:
    def __init__(self, study: Study, cohort: Cohort, sampling: Sampling) -> None:
        self.study, self.cohort, self.sampling = study, cohort, sampling
        self.held_out = self._held_out()
        self.validated_by = "cross_validated" if self.held_out is None else "holdout"

    def _held_out(self) -> Flags | None:
        if not self.study.holdout:
            return None
        held = self.cohort.bucket < round(self.study.holdout * BUCKETS)
        parts = (
            side & own
            for side in (held, ~held)
            for own in self.cohort.counts.T[: len(self.study.kind.classes)] > 0
        )
        return held if min(map(self.cohort.patients, parts)) >= _FEWEST_HELD_OUT else None

    def sample(
        self, model: Validated, evaluation: str | None = None, view: str | None = None
    ) -> Sample:
        """By default, the validated predictions of the study's own outcome."""
        view = view or self.study.positive_name
        scores = model.evaluations[evaluation or model.validated_by].scores
        return self._sample(model.candidate, scores, view)

    def _sample(self, candidate: Candidate, scores: Scores, view: str) -> Sample:
        score, is_event = scores[view], candidate.target.is_event(self.cohort, view)
        sampling = self.sampling
        if sampling.enriched and view != self.study.positive_name:
            sampling = Sampling(True, None)  # the stated prevalence is of the positive classes only
        return self.study.kind.sample.of(self.cohort, score, is_event, sampling)

    def scored(self, score: Floats | Flags) -> Sample:
        """The study's own outcome beside any score, such as a predictor."""
        cohort = self.cohort
        return self.study.kind.sample.of(
            cohort, score.astype(float), cohort.is_event, self.sampling
        )

    def validate_all(
        self, candidates: Sequence[Candidate]
    ) -> list[tuple[Validated | None, str | None]]:
        """Each, or why it could not be fitted. The tuned families are searched on every core."""
        tuned = [
            (c, c.trainer.family) for c in candidates if isinstance(c.trainer, ClassifierTrainer)
        ]
        tuned.sort(key=lambda pair: -pair[1].effort)
        tasks = {c.name: partial(attempt, partial(self._validate, c)) for c in candidates}
        slow = {c.name: tasks[c.name] for c, _ in tuned if self.study.holdout}
        if in_threads := len(self.cohort) > _PATTERNS_FOR_THREADS:
            for _, family in tuned:  # two threads that import one library can each get half of it
                import_module(family.library)
        with started([*slow.values()], worth_it=len(slow) > 2, in_threads=in_threads) as done:
            found = {name: task() for name, task in tasks.items() if name not in slow}
            found |= zip(slow, done, strict=True)
        return [found[candidate.name] for candidate in candidates]

    def _validate(self, candidate: Candidate) -> Validated:
        everyone, trainer = candidate.rows, candidate.trainer
        if trainer is None:
            # Nothing is fitted, but Youden's cut-off is chosen on other folds than judge it.
            external = self._evaluate(candidate, self._folds(), lambda _: candidate.fixed_scores)
            threshold = self._threshold(candidate, candidate.fixed_scores, everyone)
            return Validated(
                candidate, None, everyone, {"external": external}, "external", threshold
            )

        training, schemes = everyone, self._schemes()
        if self.study.holdout and isinstance(trainer, ClassifierTrainer):  # too slow for the others
            schemes = {self.validated_by: schemes[self.validated_by]}
        if self.held_out is not None and isinstance(trainer, ClassifierTrainer):
            training = ~self.held_out  # the stored model is the very one that the holdout judged
            counts = add_up(trainer.group, candidate.counts(self.cohort, training), trainer.size)
            fitted: Fitted = trainer.fit(counts, curves=True)
        else:
            fitted = self._fit(candidate, everyone, None)
        scores = self._scores(candidate, fitted)

        def refit(rows: Flags) -> Scores:
            if np.array_equal(rows, training):
                return scores
            return self._scores(candidate, self._fit(candidate, rows, fitted))

        schemes = {"apparent": [(training, training)], **schemes}
        evaluations = {
            n: self._evaluate(candidate, each, refit) for n, each in schemes.items() if each
        }
        if isinstance(trainer, RegressionTrainer) and isinstance(fitted, Regression):
            counts = candidate.counts(self.cohort)
            fitted = trainer.with_patients(fitted, counts, self.cohort.cluster)
        threshold = self._threshold(candidate, scores, training)
        return Validated(
            candidate, fitted, training & everyone, evaluations, self.validated_by, threshold
        )

    def _schemes(self) -> dict[str, list[Split]]:
        return {
            "cross_validated": list(self._folds()),
            "holdout": [] if self.held_out is None else [(~self.held_out, self.held_out)],
            "site_held_out": list(self._sites()),
            "temporal": list(self._periods()),
        }

    def _folds(self) -> Iterator[Split]:
        fold = self.cohort.bucket % self.study.validation.folds
        return ((fold != held, fold == held) for held in np.unique(fold))

    def _sites(self) -> Iterator[Split]:
        site = self.cohort.labels.get(SITE)
        if site and self.can_keep_patients_apart and 2 <= len(site.names) <= MOST_SITES:
            for code in range(len(site.names)):
                yield ~self._same_patients(site.codes == code), site.codes == code

    def _periods(self) -> Iterator[Split]:
        if LATE in self.cohort.flags and self.can_keep_patients_apart:
            late = self.cohort.flags[LATE]
            early = ~late & (self.cohort.labels[PERIOD].codes >= 0)
            if (judged := late & ~self._same_patients(early)).any() and early.any():
                yield early, judged

    @property
    def can_keep_patients_apart(self) -> bool:
        return self.cohort.cluster is None or self.cohort.patient is not None

    def _same_patients(self, rows: Flags) -> Flags:
        patient = self.cohort.patient
        return rows if patient is None else np.isin(patient, patient[rows])

    def _fit(self, candidate: Candidate, rows: Flags, like: Fitted | None) -> Fitted:
        trainer = candidate.trainer
        assert trainer is not None
        counts = add_up(trainer.group, candidate.counts(self.cohort, rows), trainer.size)
        if not counts[:, : len(candidate.target.classes)].any(axis=0).all():
            raise NotEstimable("one of the outcome's classes has no rows")
        return trainer.fit(counts, like=like)

    def _scores(self, candidate: Candidate, fitted: Fitted) -> Scores:
        """Risks in the population, for every pattern."""
        assert candidate.trainer is not None
        probabilities = fitted.probabilities()
        if (factor := self.sampling.odds_factor or 1.0) != 1:
            is_positive = candidate.target.views[self.study.positive_name]
            probabilities = probabilities * np.where(is_positive, factor, 1)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        group = candidate.trainer.group
        return {
            name: settled(probabilities @ view)[group]
            for name, view in candidate.target.views.items()
        }

    def _threshold(self, candidate: Candidate, scores: Scores, rows: Flags) -> float | None:
        """The model's one threshold: the one that flags patients, and that every figure uses."""
        policy = self.study.threshold
        if isinstance(policy, Requirement):
            sample = self._sample(candidate, scores, self.study.positive_name)
            return choose_threshold(policy, sample.where(rows & candidate.rows))
        is_comparable = candidate.gives_probability and self.sampling.odds_factor is not None
        return policy if is_comparable else None

    def _evaluate(
        self, candidate: Candidate, splits: Iterable[Split], fit: Callable[[Flags], Scores]
    ) -> Evaluation:
        def blank() -> Floats:
            return np.full(len(self.cohort), np.nan)

        evaluation = Evaluation({view: blank() for view in candidate.target.views}, {})
        for training, judged in splits:
            judged = judged & candidate.rows
            try:
                scores = fit(training)
            except NotEstimable as reason:
                evaluation.failures.append(str(reason))
                continue
            for view, score in scores.items():
                evaluation.scores[view][judged] = score[judged]
                own = self._sample(candidate, scores, view).where(training & candidate.rows)
                with suppress(NotEstimable):
                    cutoff = choose_cutoff(None, own.score, own.events, own.nonevents)
                    evaluation.youden.setdefault(view, blank())[judged] = cutoff
        return evaluation
