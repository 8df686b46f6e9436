"""Commands that pass models and their validations between hospitals."""

import json
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, JsonOption, StudyArgument, WorkspaceOption, open_workspace
from oncomart.errors import InputError

app = typer.Typer()
OutOption = Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The file to write.")]


@app.command()
def export(
    study: StudyArgument,
    out: OutOption,
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="Default: the live one.")
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Write a model and its card as one ONNX file, which holds no patient's data."""
    from oncomart.presentation.sharing.model_file import export_model

    study, _, named = study.partition("/")
    card = export_model(open_workspace(folder), study, model or named, _ending(out, ".onnx"))
    print(f"Wrote {card.name} to {out}." + " It was trained on SYNTHETIC data." * card.synthetic)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    name: Annotated[str, typer.Option("--as", metavar="NAME", help="What it is called here.")],
    mapping: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The local columns, units and levels of its inputs."),
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Take in another hospital's model. It then behaves as a published equation."""
    from oncomart.operations.model_import import import_model

    card, studies = import_model(open_workspace(folder), file, name, mapping)
    print(card.title + " (trained on SYNTHETIC data)" * card.synthetic)
    print(*(f"  {item.name}: {item.accepted}" for item in card.inputs), sep="\n")
    if studies:
        print(f"The next `oncomart refresh` validates it in: {', '.join(studies)}.")
    else:
        print(
            f"No study here has its outcome, {', '.join(card.predicts)}. If one has it by another "
            "name, import it again with the mapping line `outcome: NAME`."
        )


@app.command()
def validation(
    study: StudyArgument,
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    out: OutOption,
    hospital: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the workspace's folder.")
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Write how a model did here, as aggregates that may leave the hospital."""
    from oncomart.presentation.sharing.validation_file import write_validation

    found = write_validation(open_workspace(folder), study, model, _ending(out, ".json"), hospital)
    print(f"Wrote {out}, for {found.hospital}." + " Its data are SYNTHETIC." * found.synthetic)


@app.command()
def pool(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with forest plots.")
    ] = None,
    refitted: Annotated[
        bool, typer.Option("--refitted", help="Accept different fits of one recipe.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Pool several hospitals' validations of one model. It needs no workspace."""
    from oncomart.presentation.sharing.pooled_hospitals import pool_files

    pooled = pool_files(files, refitted=refitted)
    if out:
        from oncomart.files import write_bytes
        from oncomart.presentation.rendering import html_document

        write_bytes(_ending(out, ".html"), html_document(pooled.title, pooled.blocks()))
    print(json.dumps(pooled.summary(), indent=1) if as_json else "\n".join(pooled.lines()))


def _ending(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix:
        raise InputError(f"{path}: the name must end in {suffix}")
    return path
