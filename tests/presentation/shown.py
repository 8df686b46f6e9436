"""All that the aggregate pages can show a reader, as plain text."""

from dataclasses import is_dataclass

from oncomart.presentation.blocks import Figure, Link, Text
from oncomart.presentation.page_tabs import decision_tabs, evidence_tabs
from oncomart.presentation.views import data, decision, model, overview, performance
from oncomart.presentation.views.model_monitoring import monitoring

_DRAWN_FIELDS = ("label", "series", "tip")


def every_block(workspace, reading):
    yield from [*overview.attention(workspace, reading), *overview.without_data(reading)]
    yield from data.troubles(reading)
    for source in data.sources_to_choose(reading):
        yield from data.quality(reading, source)
    for study in reading.trained_studies:
        findings = reading.findings(study)
        yield from [overview.study_card(reading, study), *monitoring(reading, study)]
        for name in findings.models:
            yield Text(findings.model_label(name))
            yield from [*model.caveats(findings, name), *model.details(findings, name)]
            if name == findings.headline or findings.models[name]["kind"] == "local":
                yield from model.factors(findings, name)
        name = findings.headline
        tabs = evidence_tabs(findings, name)
        for outcome in performance.classes_to_choose(findings, name):
            yield from performance.accuracy(findings, name, outcome)
        if name in decision.models_to_choose(findings):
            groups = decision.subgroups_to_choose(findings, name)
            yield from (Text(findings.subgroup(group)) for group in groups)
            threshold = decision.thresholds_to_choose(findings, name)[1]
            tabs |= decision_tabs(findings, name, groups[0], threshold)
        else:
            yield from decision.nothing_to_choose(findings)
        for view, *arguments in tabs.values():
            yield from view(*arguments)


def parts(item):
    """Every block inside `item`, and every text."""
    if isinstance(item, list | tuple | dict):
        for part in item.items() if isinstance(item, dict) else item:
            yield from parts(part)
    else:
        yield item
        if is_dataclass(item) and not isinstance(item, Link):
            yield from parts([v for name, v in vars(item).items() if name != "spec"])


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
