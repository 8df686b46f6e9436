"""Published equations: a YAML file each, compiled to the same ONNX form as a fitted model."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np
import onnx
from pydantic import Field, model_validator

from oncomart.documents import Document, load_document
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.learn.features.terms import spline_in_graph
from oncomart.learn.features.transforms import transformed, transformed_in_graph
from oncomart.learn.onnx.card import Card, Input, Origin, TimeUnit
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.recipe import Transform

INTERCEPT = "intercept"
POINTS = "points"
_LIMITS = {
    "at_least": "GreaterOrEqual",
    "above": "Greater",
    "below": "Less",
    "up_to": "LessOrEqual",
}


class EquationInput(Document):
    label: str
    kind: Literal["number", "boolean", "category"] = "number"
    unit: str | None = None
    levels: tuple[str, ...] = ()
    range: tuple[float | None, float | None] = (None, None)
    optional: bool = False


class EquationTerm(Document):
    """1 when an input meets every limit given and 0 otherwise; or else its value, held between
    `floor` and `cap`, then transformed, then bent by a spline or raised to a power."""

    input: str
    floor: float | None = None
    cap: float | None = None
    transform: Transform | None = None
    knots: tuple[float, ...] = ()  # of a restricted cubic spline, in the input's own unit
    bend: int = 1  # which of that spline's columns after the straight line
    power: float = 1
    times: str | None = None  # another term, for an interaction
    at_least: float | None = None
    above: float | None = None
    below: float | None = None
    up_to: float | None = None
    one_of: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.knots and not 1 <= self.bend <= len(self.knots) - 2:
            raise ValueError("a spline has 3 or more knots, and a bend for each but the last two")
        if any(a >= b for a, b in pairwise((0,) * bool(self.transform) + self.knots)):
            raise ValueError("knots must rise, and be above 0 for a logarithm")
        return self


class Variant(Document):
    """The coefficients that apply when exactly the inputs in `unknown` are not known."""

    unknown: tuple[str, ...] = ()
    scores: dict[str, dict[str, float]]


class ScoreLimit(Document):
    score: str
    above: float | str


class Category(Document):
    label: str
    when_any: tuple[ScoreLimit, ...] = ()


class Equation(Document):
    name: str
    title: str
    source: str
    notes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    # For each outcome column that a study may have: the classes that count as that outcome.
    predicts: dict[str, tuple[str, ...]] = {}
    threshold: float | None = None
    # A Cox equation: the risk by the horizon is 1 - baseline_survival ^ exp(score).
    baseline_survival: float | None = Field(default=None, gt=0, lt=1)
    horizon: float | None = Field(default=None, gt=0)
    horizon_unit: TimeUnit | None = None
    inputs: dict[str, EquationInput] = Field(min_length=1)
    terms: dict[str, EquationTerm] = {}
    variants: tuple[Variant, ...] = Field(min_length=1)
    decimals: int = Field(default=9, ge=0, le=12)
    categories: tuple[Category, ...] = ()

    @property
    def all_terms(self) -> dict[str, EquationTerm]:
        plain = [name for name, item in self.inputs.items() if item.kind != "category"]
        return {**{name: EquationTerm(input=name) for name in plain}, **self.terms}

    @property
    def score_names(self) -> list[str]:
        return [*self.classes[1:], *[POINTS] * (POINTS in self.variants[0].scores)]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        of_cox = (self.baseline_survival, self.horizon, self.horizon_unit)
        if any(of_cox) and not (all(of_cox) and len(self.classes) == 2):
            raise ValueError(
                "a Cox equation needs baseline_survival, horizon, horizon_unit and two classes"
            )
        simple = [name for name, term in self.all_terms.items() if not term.times]
        for term in self.terms.values():
            _require([term.times] if term.times else [], simple, "term without `times`")
            _require([term.input], self.inputs, "input")
            _require(term.one_of, self.inputs[term.input].levels, "level")
            if self.inputs[term.input].kind == "category" and not term.one_of:
                raise ValueError(f"a term over {term.input} needs one_of")
        optional = [name for name, item in self.inputs.items() if item.optional]
        for variant in self.variants:
            _require(variant.unknown, optional, "optional input")
            if not self.score_names or set(variant.scores) != set(self.score_names):
                raise ValueError("give a score for each class but the first, or one named points")
            for coefficients in variant.scores.values():
                _require(coefficients, [INTERCEPT, *self.all_terms], "term")
        if len({frozenset(variant.unknown) for variant in self.variants}) < len(self.variants):
            raise ValueError("two variants have the same unknown inputs")
        for classes in self.predicts.values():
            _require(classes, self.classes, "class")
        for test in (test for category in self.categories for test in category.when_any):
            named = [side for side in (test.score, test.above) if isinstance(side, str)]
            _require(named, self.score_names, "score")
        return self


def load_equation(path: Path) -> Equation:
    return load_document(path, Equation, name=path.stem)


def open_equation(path: Path) -> StoredModel:
    """A published equation's YAML, or an imported model."""
    return _opened(path, sha256_of(path))


@lru_cache(maxsize=100)
def _opened(path: Path, _content: str) -> StoredModel:
    if path.suffix != ".onnx":
        return compile_equation(load_equation(path))
    from oncomart.learn.onnx.vetting import open_foreign

    model = open_foreign(path)
    if not (model.card.is_imported and model.card.name == path.stem):
        raise InputError(f"{path} was not put here by `oncomart models import`. Remove it.")
    return model


def origin_of(model: StoredModel) -> Origin:
    card = model.card
    if card.origin:
        return card.origin
    graph = onnx.load_from_string(model.content).graph.SerializeToString()
    return Origin(fingerprint=hashlib.sha256(graph).hexdigest()[:16], recipe=_recipe(card))


def _recipe(card: Card) -> str:
    inputs = sorted((item.name, item.kind, item.unit) for item in card.inputs)
    return fingerprint(inputs, card.classes, card.family, card.horizon, card.horizon_unit)


def compile_equation(equation: Equation) -> StoredModel:
    graph = Graph()
    scores = _scores(graph, equation)

    def pick(*names: str) -> str:
        return graph.op(
            "Gather", scores, graph.whole(*map(equation.score_names.index, names)), axis=1
        )

    outputs = {}
    if equation.baseline_survival:
        baseline = np.log(-np.log(equation.baseline_survival))
        log_hazard = graph.op("Add", pick(equation.classes[1]), baseline)
        outputs["probabilities"] = graph.by_hazard(log_hazard)
    elif equation.classes:
        outputs["probabilities"] = graph.by_log_odds(pick(*equation.classes[1:]))
    if POINTS in equation.score_names:
        outputs[POINTS] = pick(POINTS)
    if equation.categories:
        # Whole numbers of the last decimal, so that a score of exactly -2 is not above -2.
        scale = 10.0**equation.decimals
        exact = {
            n: graph.op("Round", graph.op("Mul", pick(n), scale)) for n in equation.score_names
        }
        category = graph.constant([[len(equation.categories) - 1]])
        for code, rule in reversed(list(enumerate(equation.categories[:-1]))):
            tests = [
                graph.op(
                    "Greater",
                    exact[test.score],
                    exact[test.above] if isinstance(test.above, str) else round(test.above * scale),
                )
                for test in rule.when_any
            ]
            category = graph.op("Where", graph.any_of(tests), code, category) if tests else category
        outputs["category"] = category
    return StoredModel(graph.finish(_card(equation), outputs))


def _scores(graph: Graph, equation: Equation) -> str:
    """A column for each score, from the variant that fits each row; NaN where none does."""
    terms = equation.all_terms
    used = [
        name
        for name in terms
        if any(name in c for v in equation.variants for c in v.scores.values())
    ]
    features = graph.as_columns([_feature(graph, equation, terms[name]) for name in used])
    read = {terms[each].input for name in used for each in (name, terms[name].times) if each}
    varying = sorted(name for name in read if equation.inputs[name].optional)
    scores = graph.constant(np.nan)
    for variant in equation.variants:
        rows = np.array(
            [
                [variant.scores[score].get(name, 0.0) for score in equation.score_names]
                for name in (INTERCEPT, *used)
            ]
        )
        own = graph.affine(features, rows[1:], rows[0])
        gaps = {name: graph.op("IsNaN", name) for name in varying}
        fits = [gap if n in variant.unknown else graph.op("Not", gap) for n, gap in gaps.items()]
        scores = graph.op("Where", graph.all_of(fits), own, scores) if fits else own
    return scores


def _feature(graph: Graph, equation: Equation, term: EquationTerm) -> str:
    if term.times:
        factors = term.model_copy(update={"times": None}), equation.all_terms[term.times]
        return graph.op("Mul", *(_feature(graph, equation, factor) for factor in factors))
    raw = graph.across(term.input)
    tests = [
        graph.op(operation, raw, limit)
        for side, operation in _LIMITS.items()
        if (limit := getattr(term, side)) is not None
    ]
    if term.one_of:
        levels = equation.inputs[term.input].levels
        tests = [graph.any_of([graph.op("Equal", raw, levels.index(v)) for v in term.one_of])]
    if tests:
        return graph.number(graph.all_of(tests))
    value = raw if term.cap is None else graph.op("Min", raw, term.cap)
    value = transformed_in_graph(graph, value, term.transform, term.floor)
    if term.knots:
        bends = spline_in_graph(graph, value, transformed(np.array(term.knots), term.transform))
        value = graph.op("Gather", bends, graph.whole(term.bend - 1), axis=0)
    if term.power != 1:
        value = graph.op("Pow", value, term.power)
    return graph.op("Where", graph.op("IsNaN", raw), 0, value)


def _card(equation: Equation) -> Card:
    logged = {
        term.input
        for term in equation.terms.values()
        if (term.transform or term.power < 0) and (term.floor or 0) <= 0
    }
    inputs = [
        Input(
            name=name,
            **item.model_dump(exclude={"range", "optional"}),
            low=item.range[0],
            high=item.range[1],
            positive=name in logged,
            if_missing="unknown" if item.optional else "refuse",
        )
        for name, item in equation.inputs.items()
    ]
    wording = {"name", "title", "source", "notes", "predicts", "threshold"}
    card = Card(
        **equation.model_dump(include={*wording, "classes", "horizon", "horizon_unit"}),
        inputs=tuple(inputs),
        categories=tuple(category.label for category in equation.categories),
    )
    content = equation.model_dump(mode="json", exclude=wording, exclude_defaults=True)
    origin = Origin(fingerprint=fingerprint(content), recipe=_recipe(card))
    return card.model_copy(update={"origin": origin})


def _require(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise ValueError(f"there is no {kind} named {unknown[0]}")
