"""Compiling a fitted model to ONNX, which is refused unless the two agree."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from oncomart.learn.onnx.assembling import with_card
from oncomart.learn.onnx.card import Card, Input, Probe, refusals
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.onnx.runtime import StoredModel, agree
from oncomart.stats.types import Floats, Ints, NotEstimable

_STORED_PROBE_ROWS = 40
_OPEN_RANGE = 1e9  # how far to probe an input that has no limit
_TRAINING_ROWS_CHECKED = 2_000


def export(
    fitted: Fitted,
    card: Card,
    training: Mapping[str, Floats],
    *,
    count: Floats | None = None,
    patient: Ints | None = None,
    odds_factor: float = 1.0,
) -> bytes:
    """The ONNX file of a model. `odds_factor` moves its risks to another prevalence.

    `count` is how many rows of each pattern it learned from, and `patient` whose they were.
    """
    rows = len(training[card.inputs[0].name])
    used = np.arange(rows) if count is None else np.flatnonzero(count)
    leaf = fitted.smallest_leaf(
        {name: values[used] for name, values in training.items()},
        np.ones(rows) if count is None else count[used],
        None if patient is None else patient[used],
    )
    card = card.model_copy(update={"smallest_leaf": leaf})
    graph = Graph()
    outputs = fitted.in_graph(graph)
    weights = np.array([1.0] + [odds_factor] * (len(card.classes) - 1))
    if odds_factor != 1:
        weighted = graph.op("Mul", outputs["probabilities"], weights)
        outputs["probabilities"] = graph.op("Div", weighted, graph.row_sums(weighted))
    stored = StoredModel(graph.finish(card, outputs))

    probes = probe_rows(card.inputs, fitted.edges())
    sample = np.unique(np.linspace(0, rows - 1, _TRAINING_ROWS_CHECKED).astype(int))
    columns = {name: np.append(probes[name], training[name][sample]) for name in probes}
    accepted = ~np.any([refused for refused, _ in refusals(card.inputs, columns)], axis=0)
    wanted = np.full((len(accepted), len(card.classes)), np.nan)
    wanted[accepted] = fitted.predict({k: v[accepted] for k, v in columns.items()}) * weights
    found = stored.outputs(columns)["probabilities"]
    if not agree(found, wanted / wanted.sum(axis=1, keepdims=True)):
        raise NotEstimable("its ONNX file failed the parity check, so it was not registered")
    return with_probe(stored)


def with_probe(model: StoredModel) -> bytes:
    """The model's file, with its answers under this runtime stored on its card."""
    probes = {n: v[:_STORED_PROBE_ROWS] for n, v in probe_rows(model.card.inputs, {}).items()}
    probe = Probe(
        inputs={name: values.tolist() for name, values in probes.items()},
        probabilities=model.outputs(probes)["probabilities"].tolist(),
    )
    card = model.card.model_copy(update={"probe": probe})
    return with_card(onnx.load_from_string(model.content), card).SerializeToString()


def probe_rows(inputs: Sequence[Input], edges: Mapping[str, list[float]]) -> dict[str, Floats]:
    """Made-up rows in which each input in turn is missing, at its limits, and beside each edge."""
    generator = np.random.default_rng(0)
    special = {}
    for item in inputs:
        low, high = _finite_bounds(item)
        if item.kind == "number":
            at = np.array([low, high, *edges.get(item.name, [])])
            values = np.concatenate([at, np.nextafter(at, np.inf), np.nextafter(at, -np.inf)])
        else:
            values = np.arange(low, high + 1)
        special[item.name] = np.append(values, np.nan)
    rows = _STORED_PROBE_ROWS + sum(map(len, special.values()))
    probes, start = {}, _STORED_PROBE_ROWS
    for item in inputs:
        low, high = _finite_bounds(item)
        if item.kind == "number":
            values = generator.uniform(low, high, rows)
        else:
            values = generator.integers(int(low), int(high) + 1, rows).astype(float)
        if item.if_missing != "refuse":
            values[generator.random(rows) < 0.1] = np.nan
        values[start : start + len(special[item.name])] = special[item.name]
        probes[item.name], start = values, start + len(special[item.name])
    return probes


def _finite_bounds(item: Input) -> tuple[float, float]:
    low, high = item.bounds
    if high == np.finfo(float).max:
        high = max(low, 0) * 2 + _OPEN_RANGE
    if low == -np.finfo(float).max:
        low = min(high, 0) * 2 - _OPEN_RANGE
    return max(low, high * 1e-12) if item.positive else low, high
