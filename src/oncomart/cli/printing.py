"""Printing a run's outcome, and rows: as an aligned table on a terminal, as CSV when piped."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import typer

from oncomart.progress import note

if TYPE_CHECKING:
    from oncomart.operations.runs import Run

TERMINAL_ROWS = 200
SYNTHETIC_NOTE = "These patients are synthetic."


def printable(value: object) -> str:
    """Control characters in a user's text would otherwise act on the terminal."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def show_rows(
    header: Sequence[str], rows: Iterable[Sequence[Any]], on_terminal: Sequence[str] = ()
) -> None:
    """`on_terminal` names the columns worth showing where width is scarce."""
    if not sys.stdout.isatty():
        _stream_csv(header, rows)
        return
    shown = [i for i, name in enumerate(header) if not on_terminal or name in on_terminal]
    first = list(islice(rows, TERMINAL_ROWS + 1))
    cells = [[printable(row[i]) for i in shown] for row in [header, *first[:TERMINAL_ROWS]]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for line in cells:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(first) > TERMINAL_ROWS:
        note(f"These are the first {TERMINAL_ROWS} rows. Redirect to a file for all of them.")


def _stream_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from oncomart.spreadsheets import write_csv

    try:
        write_csv(sys.stdout, header, rows)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`: the reader has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def finish_run(run: "Run", *, summarise: bool = True) -> None:
    if summarise:
        print("\n".join(run.summary()), flush=True)
    for problem in run.problems:
        note(f"Error: {problem.message}")
    if run.problems:
        raise typer.Exit(run.exit_code)
