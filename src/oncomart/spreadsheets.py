"""Writing rows for people who open them in a spreadsheet, where text must stay text."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.tables import literal

if TYPE_CHECKING:
    import pyarrow as pa

EXCEL_ROWS = 1_048_575  # below the header
FORMULA_START = r"\s*[=+\-@]"
_NEEDS_GUARD = re.compile(rf"{FORMULA_START}|[\t\r]")
_MAY_CHANGE = rf"^{FORMULA_START}|^\t|\r"
_HARMLESS = re.compile(r"[+-]([0-9]+([.,][0-9]+)?)?")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a whole .csv or .xlsx file."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise InputError(f"{path}: the name must end in .csv or .xlsx")
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(scratch, header, rows)
        else:
            # Excel reads UTF-8 only after a byte-order mark.
            with scratch.open("w", encoding="utf-8-sig", newline="") as file:
                write_csv(file, header, rows)


def write_arrow(path: Path, tables: Iterator["pa.Table"]) -> None:
    """As `write_table` does, for many rows in tables of one schema."""
    first = next(tables)
    if path.suffix.lower() != ".csv":
        columns = (table.to_pydict().values() for table in chain([first], tables))
        rows = (row for each in columns for row in zip(*each, strict=True))
        write_table(path, first.column_names, rows)
        return
    import polars as pl

    def guarded(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String or not (doubtful := cells.str.contains(_MAY_CHANGE)).any():
            return cells
        return cells.replace({cell: _guarded(cell) for cell in cells.filter(doubtful).unique()})

    with replacing(path) as scratch:
        with scratch.open("w", encoding="utf-8-sig", newline="") as text:
            write_csv(text, first.column_names, [])
        with scratch.open("ab") as file:
            for table in chain([first], tables):
                frame = pl.DataFrame([guarded(cells) for cells in pl.DataFrame(table)])
                frame.write_csv(file, include_header=False)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)


def guarded_sql(text: str) -> str:
    """The same guard, on an SQL expression."""
    needed = f"regexp_matches({text}, {literal(f'^(?:{_NEEDS_GUARD.pattern})')})"
    harmless = f"regexp_full_match({text}, {literal(_HARMLESS.pattern)})"
    return f"case when {needed} and not {harmless} then '''' || {text} else {text} end"


def _guarded(cell: Any) -> Any:
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str):
        return cell
    guard = "'" if _NEEDS_GUARD.match(cell) and not _HARMLESS.fullmatch(cell) else ""
    # A bare carriage return would go unquoted, and begin a new row.
    return guard + cell.replace("\r\n", "\n").replace("\r", "\n")


def _write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    import xlsxwriter

    options = {
        "constant_memory": True,
        "tmpdir": str(path.parent),  # patients' rows stay out of the shared temporary folder
        "default_date_format": "yyyy-mm-dd",
        "remove_timezone": True,
    }
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet()
        text = workbook.add_format({"num_format": "@"})  # so an edited code keeps its zeros
        bold = workbook.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(header):
            sheet.set_column(column, column, max(12, len(name) + 2))
            sheet.write_string(0, column, name, bold)
        for number, row in enumerate(rows, 1):
            if number > EXCEL_ROWS:
                raise InputError(f"Excel holds at most {EXCEL_ROWS:,} rows. Write a .csv file.")
            for column, cell in enumerate(row):
                if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
                    continue
                if isinstance(cell, int | float | Decimal | date):
                    sheet.write(number, column, cell)
                else:
                    sheet.write_string(number, column, str(cell), text)
