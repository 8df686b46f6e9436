"""Commands that schedule refreshes, manage releases, back up, and erase a patient."""

import sys
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, WorkspaceOption, open_workspace
from oncomart.cli.printing import finish_run, show_rows
from oncomart.errors import InputError
from oncomart.progress import note

app = typer.Typer()
releases = typer.Typer(help="List releases, or go back to an earlier one.", no_args_is_help=True)
app.add_typer(releases, name="releases")

WaitOption = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for another writer.")
]


class Scheduler(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    WINDOWS = "windows"
    FOREGROUND = "foreground"


@app.command()
def schedule(
    scheduler: Annotated[Scheduler, typer.Argument()] = Scheduler.CRON,
    workspace: WorkspaceOption = HERE,
    at: Annotated[
        datetime, typer.Option(formats=["%H:%M"], metavar="HH:MM", help="Local time, each day.")
    ] = "02:00",  # type: ignore[assignment]
    every: Annotated[
        float | None,
        typer.Option(min=0.01, max=1e6, metavar="MINUTES", help="In the foreground: this often."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write files here instead of printing.")
    ] = None,
) -> None:
    """Print what makes cron, systemd or Windows refresh each day, or keep refreshing here."""
    from oncomart.files import write_bytes
    from oncomart.operations import schedule as schedules

    root = open_workspace(workspace).root
    if scheduler == Scheduler.FOREGROUND:
        schedules.run_in_foreground(root, at.time(), timedelta(minutes=every) if every else None)
    if every:
        raise InputError(f"--every is for `foreground`. Give {scheduler} a daily time with --at.")
    name = schedules.task_name(root)
    if scheduler == Scheduler.CRON:
        files = {f"{name}.cron": schedules.cron_line(root, at.time())}
        advice = "Add this line with `crontab -e`."
    elif scheduler == Scheduler.SYSTEMD:
        files = schedules.systemd_units(root, at.time())
        advice = (
            "With both files in ~/.config/systemd/user (--out puts them there), run:\n"
            f"  systemctl --user enable --now {name}.timer && loginctl enable-linger"
        )
    else:
        files = {f"{name}.xml": schedules.windows_task(root, at.time())}
        advice = (
            f"With this in {name}.xml (--out . writes it), run:\n"
            f"  schtasks /Create /TN {name} /XML {name}.xml /RU YOUR_ACCOUNT /RP *"
        )
    for file, text in files.items():
        if out:
            write_bytes(out / file, text.encode("utf-16" if file.endswith(".xml") else "utf-8"))
            note(f"Wrote {out / file}")
        else:
            print(f"# {file}\n{text}\n" if len(files) > 1 else text, end="", flush=True)
    note(advice)


@releases.command("list")
def list_releases(workspace: WorkspaceOption = HERE) -> None:
    """List the releases that can still be read, newest first."""
    from oncomart.release.catalogue import kept_releases, read_index

    opened = open_workspace(workspace)
    current = read_index(opened).current
    show_rows(
        ["release", "published", "as_of", "synthetic", "current"],
        [
            (e.id, f"{e.published_at:%Y-%m-%d %H:%M:%S} UTC", e.as_of, e.synthetic, e.id == current)
            for e in reversed(kept_releases(opened))
        ],
    )


@releases.command()
def rollback(
    release: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Default: the last with other data or models."),
    ] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Show readers another kept release, until the data or a model next change."""
    from oncomart.release.catalogue import read_index, roll_back

    opened = open_workspace(workspace)
    entry = roll_back(opened, release)
    print(f"Readers now see release {entry.id}, as of {entry.as_of}.")
    if read_index(opened).rolled_back:
        print(
            "The next change of data or model publishes again, so withdraw the faulty batch "
            "or roll back the model before then."
        )


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE.tar", help="Outside the workspace.")],
    workspace: WorkspaceOption = HERE,
    wait: WaitOption = 2,
) -> None:
    """Write the whole workspace to one file. To restore, unpack it into an empty folder."""
    from oncomart.operations.backup import write_backup

    write_backup(open_workspace(workspace), file, wait)
    print(f"Wrote {file}. It holds patient data and is not encrypted.")


@app.command()
def erase(
    patient: Annotated[str, typer.Argument(metavar="PATIENT", help="The patient's id.")],
    workspace: WorkspaceOption = HERE,
    record_of: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="The id is that of a record in this source."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Remove one patient from every file that oncomart wrote, for good, and rebuild.

    All earlier releases are dropped, and the patient's rows are never loaded again.
    """
    from oncomart.operations.erasure import erase_patient
    from oncomart.operations.refresh import rebuild_after_erasure

    opened = open_workspace(workspace)
    if not yes and sys.stdin.isatty():
        typer.confirm("Erase this patient and drop all earlier releases?", abort=True, err=True)
    with opened.writing():
        print("\n".join(erase_patient(opened, patient, record_of).lines()), flush=True)
        finish_run(rebuild_after_erasure(opened))
