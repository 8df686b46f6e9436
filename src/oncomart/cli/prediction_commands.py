"""Commands that predict for patients who are not loaded."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart.cli.options import (
    HERE,
    JsonOption,
    WorkspaceOption,
    open_workspace,
)
from oncomart.errors import InputError

if TYPE_CHECKING:
    from oncomart.learn.onnx.runtime import StoredModel

app = typer.Typer()


@app.command()
def predict(
    name: Annotated[
        str, typer.Argument(metavar="MODEL", help="A published equation, STUDY or STUDY/MODEL.")
    ],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    as_json: JsonOption = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Predict for one patient. With no values, show what the model takes.

    Example: oncomart predict pbcg_2018 psa_ng_ml=4 age_years=65 african_ancestry=no
    """
    from oncomart.contracts.contract import load_contracts
    from oncomart.scoring import prediction

    model, other_names = _find_model(name, folder)
    card = model.card
    if not pairs:
        need = {"refuse": "required", "impute": "imputed if left out", "unknown": "optional"}
        lines = [f"  {i.name}: {i.accepted} ({need[i.if_missing]})" for i in card.inputs]
        raise InputError("\n".join([f"{card.name} takes values as NAME=VALUE:", *lines]))
    values = dict(pair.partition("=")[::2] for pair in pairs)
    if len(values) < len(pairs) or not all("=" in pair for pair in pairs):
        raise InputError("Give each input once, as NAME=VALUE.")
    if values.keys() - {item.name for item in card.inputs}:
        other_names += [column for each in load_contracts().values() for column in each.columns]
    found = prediction.predict(model, values, other_names=other_names)
    if as_json:
        print(json.dumps({**asdict(found), "source": card.source, "notes": card.notes}, indent=1))
        return
    print(card.title + (" (trained on SYNTHETIC data)" if card.synthetic else ""))
    if found.probability is not None:
        limits = (
            " (95% interval {:.2%} to {:.2%})".format(*found.interval) if found.interval else ""
        )
        outcome = " or ".join(card.classes[1:])
        print(f"{card.probability_label} of {outcome}: {found.probability:.2%}{limits}")
    lines = [f"  {c}: {p:.2%}" for c, p in found.probabilities.items() if len(card.classes) > 2]
    facts = {
        "Points": None if found.points is None else f"{found.points:g}",
        "Category": found.category,
        "Threshold": found.threshold and f"{found.threshold:.2%}",
        "Imputed, because not given": ", ".join(found.imputed),
        "Not used by this model": ", ".join(found.not_used),
        "Source": card.source,
    }
    lines += [f"{label}: {fact}" for label, fact in facts.items() if fact]
    lines += [f"Note: {text}" for text in card.notes]
    print(
        "\n".join([*lines, "This supports a clinician's judgement. It is not a certified device."])
    )


def _find_model(name: str, folder: Path) -> tuple["StoredModel", list[str]]:
    """The model, and the predictors of its study, which selection may have dropped."""
    from oncomart.assets import equation_files
    from oncomart.workspace import SETTINGS_FILE

    study, _, model = name.partition("/")
    workspace = open_workspace(folder) if model or (folder / SETTINGS_FILE).exists() else None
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

    predictors = list(load_study(workspace, study).definitions())
    return model_versions.open_model(workspace, study, model), predictors
