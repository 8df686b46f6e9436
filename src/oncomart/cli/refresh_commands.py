"""Commands that run refreshes, schedule them, and say how they went."""

import io
import json
from contextlib import closing, nullcontext, redirect_stderr
from datetime import datetime, timedelta
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import (
    HERE,
    AsOfOption,
    JsonOption,
    WaitOption,
    WorkspaceOption,
    day_of,
    open_workspace,
)
from oncomart.cli.printing import finish_run, show_rows
from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.operations import Stage
from oncomart.progress import note

app = typer.Typer()


class Scheduler(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    WINDOWS = "windows"
    FOREGROUND = "foreground"


@app.command()
def refresh(
    workspace: WorkspaceOption = HERE,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Also train challengers to the live models.")
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Build and test every mart afresh, changed or not.")
    ] = False,
    as_of: AsOfOption = None,
    stage: Annotated[
        list[Stage] | None,
        typer.Option(help="Run only this stage, as an orchestrator does. May be repeated."),
    ] = None,
    wait: WaitOption = 2,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only problems.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Load the inbox, build, train what has no model yet, score, and publish a release."""
    from oncomart.intake.copying import has_file_newer_than
    from oncomart.warehouse.process import DbtProcess

    with closing(DbtProcess()) as dbt, redirect_stderr(io.StringIO()) if quiet else nullcontext():
        if not stage and has_file_newer_than(workspace / "inbox", workspace / "data/runs.json"):
            dbt.start()  # it loads while the stages do
        from oncomart.operations.refresh import Request, refresh_folder

        request = Request(
            stages=stage or tuple(Stage),
            as_of=day_of(as_of),
            retrain=retrain,
            full=full,
            wait_seconds=wait,
            dbt=dbt,
            put_off=("pandas", "hypothesis"),
        )
        run = refresh_folder(workspace, request)
    if as_json:
        print(run.model_dump_json(indent=2))
    finish_run(run, summarise=not (quiet or as_json))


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


@app.command()
def status(
    workspace: WorkspaceOption = HERE,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if anything needs attention.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the release, the last refresh, each source and study, and what needs attention."""
    from oncomart.operations.status import read_status

    found = read_status(open_workspace(workspace))
    print(found.model_dump_json(indent=2) if as_json else "\n".join(found.lines()))
    if check and found.attention:
        raise typer.Exit(1)


@app.command()
def runs(
    workspace: WorkspaceOption = HERE,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the latest refreshes, newest first."""
    from oncomart.operations.runs import read_runs

    latest = [run for run in read_runs(open_workspace(workspace)) if run.is_refresh][::-1][:last]
    if as_json:
        print(json.dumps([run.model_dump(mode="json") for run in latest], indent=2))
        return
    show_rows(
        ["started", "status", "seconds", "batches", "rows_loaded", "published", "problems"],
        [
            (
                f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC",
                run.status,
                round(sum(run.seconds.values()), 1),
                len(run.batches),
                run.rows_loaded,
                run.release if run.published else None,
                "; ".join(problem.message for problem in run.problems),
            )
            for run in latest
        ],
    )


@app.command()
def spark(
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="A table or view with the discharges' columns.")
    ],
    prefix: Annotated[str, typer.Option(help="Begins the name of each schema made.")] = "oncomart",
    retrain: Annotated[bool, typer.Option("--retrain", help="Train on changed data too.")] = False,
    as_of: AsOfOption = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Check, model and score discharges in a Spark lakehouse. Only patterns leave the cluster."""
    if not all(map(find_spec, ("pyspark", "sqlglot", "dbt.adapters.spark"))):
        raise InputError("Spark support is missing. In a clone, run `pip install '.[spark]'`.")
    from oncomart.lakehouse.spark_stages import SparkStages
    from oncomart.operations.refresh import AFTER_INBOX, Request, carry_out

    workspace = open_workspace(folder)
    remote = SparkStages(workspace, table, prefix)
    studies = tuple(study.name for study in remote.studies)
    request = Request("spark", AFTER_INBOX, day_of(as_of), studies, retrain, remote=remote)
    finish_run(carry_out(workspace, request))
