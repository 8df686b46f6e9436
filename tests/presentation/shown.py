"""All that the aggregate pages can show a reader, as plain text."""

from dataclasses import fields, is_dataclass

from oncomart.presentation.blocks import Figure, Link, Text
from oncomart.presentation.views import (
    data,
    decision,
    model,
    model_monitoring,
    overview,
    participants,
    performance,
    screening,
    side_by_side,
)

_DRAWN_FIELDS = ("label", "series", "tip")


def every_block(workspace, reading):
    yield from [*overview.attention(workspace, reading), *overview.without_data(reading)]
    yield from data.troubles(reading)
    for source in data.sources_to_choose(reading):
        yield from data.quality(reading, source)
    for study in reading.trained_studies:
        findings = reading.findings(study)
        yield from [overview.study_card(reading, study), *participants.cohort(findings)]
        yield from model_monitoring.monitoring(reading, study)
        for name in findings.models:
            yield Text(findings.model_label(name))
            yield from [*model.caveats(findings, name), *model.details(findings, name)]
            if name == findings.headline or findings.models[name]["kind"] == "local":
                yield from model.factors(findings, name)
        name = findings.headline
        yield from [*side_by_side.subgroups(findings, name), *side_by_side.models(findings, name)]
        yield from screening.rules(findings, name)
        for outcome in performance.classes_to_choose(findings, name):
            yield from performance.accuracy(findings, name, outcome)
        if name in decision.models_to_choose(findings):
            groups = decision.subgroups_to_choose(findings, name)
            yield from (Text(findings.subgroup(group)) for group in groups)
            chosen = findings, name, groups[0], decision.thresholds_to_choose(findings, name)[1]
            yield from [*decision.consequences(*chosen), *side_by_side.at_threshold(*chosen)]
            yield from decision.net_benefit(*chosen[:3])


def parts(item):
    """Every block inside `item`, and every text."""
    if isinstance(item, list | tuple):
        for part in item:
            yield from parts(part)
    else:
        yield item
        if is_dataclass(item) and not isinstance(item, Link):
            yield from parts([getattr(item, field.name) for field in fields(item)])


def axes(figure):
    return [
        channel["axis"]
        for layer in figure.spec["layer"]
        for name, channel in layer["encoding"].items()
        if name in ("x", "y") and channel.get("axis")
    ]


def text_of(blocks):
    texts = []
    for part in parts([b for b in blocks if getattr(b, "style", "") != "code"]):
        if isinstance(part, str | Link):
            texts.append(getattr(part, "text", part))
        elif isinstance(part, Figure):
            rows = [row for rows in part.spec["datasets"].values() for row in rows]
            texts += [row.get(name) or "" for row in rows for name in _DRAWN_FIELDS]
            texts += [axis["title"] or "" for axis in axes(part)]
    return "\n".join(dict.fromkeys(texts)).replace("\xa0", " ")
