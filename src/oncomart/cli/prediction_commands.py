"""Commands that predict for patients who are not loaded."""

import json
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart.cli.options import HERE, JsonOption, WorkspaceOption, open_workspace
from oncomart.errors import InputError

if TYPE_CHECKING:
    from oncomart.contracts.contract import Contract
    from oncomart.learn.onnx.card import Card
    from oncomart.learn.onnx.runtime import StoredModel
    from oncomart.scoring.prediction import Prediction
    from oncomart.workspace import Workspace

app = typer.Typer()
_CAUTION = "This supports a clinician's judgement. It is not a certified device."


@app.command()
def predict(
    name: Annotated[
        str, typer.Argument(metavar="MODEL", help="A published equation, STUDY or STUDY/MODEL.")
    ],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="IN", help="Many patients, in a file of any kind.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="OUT", dir_okay=False, help="Their scores: .csv or .xlsx."),
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A mapping, as for `ingest`.")
    ] = None,
    as_json: JsonOption = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Predict for one patient, or for a file of them. With neither, show what the model takes.

    Example: oncomart predict pbcg_2018 psa_ng_ml=4 age_years=65 african_ancestry=no
    """
    from oncomart.contracts.contract import load_contracts
    from oncomart.workspace import SETTINGS_FILE

    if (file or out or mapping) and (pairs or not (file and out)):
        raise InputError("Give either values as NAME=VALUE, or both --file and --out.")
    has_workspace = "/" in name or (folder / SETTINGS_FILE).exists()
    workspace = open_workspace(folder) if has_workspace else None
    model, predictors = _find_model(name, workspace)
    contracts = load_contracts(workspace).values()
    if file and out:
        from oncomart.files import private
        from oncomart.scoring.file_predictions import predict_file

        with workspace.private_files() if workspace else private(group=False):
            done = predict_file(model, contracts, file, out, mapping)
        lines = [_title(model.card), f"Wrote {out}: {done.rows:,} rows."]
        if done.not_scored:
            lines.append(f"{done.not_scored:,} are not scored: see reason_not_scored.")
        if done.absent:
            lines.append(f"No header matched {', '.join(done.absent)}: missing for everyone.")
        print(json.dumps(asdict(done), indent=1) if as_json else "\n".join([*lines, _CAUTION]))
    else:
        card, found = model.card, _predict_one(model, pairs or [], predictors, contracts)
        facts = {**asdict(found), "source": card.source, "notes": card.notes}
        facts |= card.model_dump(include={"horizon", "horizon_unit"}, exclude_none=True)
        print(json.dumps(facts, indent=1) if as_json else _in_words(card, found))


def _predict_one(
    model: "StoredModel", pairs: list[str], predictors: list[str], contracts: Collection["Contract"]
) -> "Prediction":
    from oncomart.scoring import prediction

    if not pairs:
        need = {"refuse": "required", "impute": "imputed if left out", "unknown": "optional"}
        lines = [f"  {i.name}: {i.accepted} ({need[i.if_missing]})" for i in model.card.inputs]
        raise InputError("\n".join([f"{model.card.name} takes values as NAME=VALUE:", *lines]))
    values = dict(pair.partition("=")[::2] for pair in pairs)
    if len(values) < len(pairs) or not all("=" in pair for pair in pairs):
        raise InputError("Give each input once, as NAME=VALUE.")
    other_names = [*predictors, *(column for each in contracts for column in each.columns)]
    return prediction.predict(model, values, other_names=other_names, contracts=contracts)


def _title(card: "Card") -> str:
    return card.title + (" (trained on SYNTHETIC data)" if card.synthetic else "")


def _in_words(card: "Card", found: "Prediction") -> str:
    from oncomart.learn.onnx.card import time_in_words

    lines = [_title(card)]
    if found.probability is not None:
        outcome = " or ".join(card.classes[1:])
        if card.horizon:
            outcome += f" within {time_in_words(card.horizon, card.horizon_unit)}"
        limits = (
            " (95% interval {:.2%} to {:.2%})".format(*found.interval) if found.interval else ""
        )
        lines.append(f"{card.probability_label} of {outcome}: {found.probability:.2%}{limits}")
    lines += [f"  {c}: {p:.2%}" for c, p in found.probabilities.items() if len(card.classes) > 2]
    facts = {
        "Points": None if found.points is None else f"{found.points:g}",
        "Category": found.category,
        "Threshold": found.threshold and f"{found.threshold:.2%}",
        "Scored at the bound": ", ".join(map(" ".join, found.bounds.items())),
        "Imputed, because not given": ", ".join(found.imputed),
        "Not used by this model": ", ".join(found.not_used),
        "Source": card.source,
    }
    lines += [f"{label}: {fact}" for label, fact in facts.items() if fact]
    return "\n".join([*lines, *(f"Note: {text}" for text in card.notes), _CAUTION])


def _find_model(name: str, workspace: "Workspace | None") -> tuple["StoredModel", list[str]]:
    """The model, and the predictors of its study, which selection may have dropped."""
    from oncomart.assets import equation_files

    equations = equation_files(workspace.published if workspace else None)
    if name in equations:
        from oncomart.learn.published import open_equation

        return open_equation(equations[name]), []
    if workspace is None:
        raise InputError(
            f"No published equation is named {name}. Choose from: {', '.join(equations)}."
        )

    from oncomart.studies.registry import model_versions
    from oncomart.studies.study_file import load_study

    study, _, model = name.partition("/")
    predictors = list(load_study(workspace, study).definitions())
    return model_versions.open_model(workspace, study, model), predictors
