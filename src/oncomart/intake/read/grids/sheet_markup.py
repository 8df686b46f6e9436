"""What calamine does not tell of a zipped workbook: its size before it is read, and ODS merges."""

import re
import zipfile
from collections import defaultdict
from functools import reduce
from xml.parsers import expat

from oncomart.errors import InputError
from oncomart.intake.read.containers import check_zip
from oncomart.intake.read.limits import MAX_SHEET_CELLS
from oncomart.intake.read.stream import DataFile

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and last cells' row and column, from 0

_CELL = re.compile(rb' r="([A-Z]{1,9})([0-9]{1,12})"')


def check_sheets(file: DataFile) -> dict[str, list[Merge]] | None:
    """Refuse a sheet that is too large: it is read as one rectangle, so one stray cell far away
    could exhaust the memory. Return each sheet's merged cells, or None to have calamine look
    for them, which reads the sheet again."""
    if not zipfile.is_zipfile(file.path):
        return None
    with zipfile.ZipFile(file.path) as archive:
        check_zip(file.name, file.path, archive)
        if "content.xml" in archive.namelist():
            return _OpenDocument(file).merges(archive)
        sheets = [n for n in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", n)]
        have_merges = [_check_excel_sheet(file, archive, name) for name in sheets]
    return None if any(have_merges) or not sheets else defaultdict(list)


def _check_extent(file: DataFile, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{file.name}: a sheet reaches row {rows:,} and column {columns:,}, past the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Clear the stray cells, or save it as CSV."
        )


def _check_excel_sheet(file: DataFile, archive: zipfile.ZipFile, name: str) -> bool:
    """Whether it merges any cells. Cells come in order, so each row's last value gives its end."""
    last_cells: set[bytes] = set()
    rows, has_merges = 0, False
    with archive.open(name) as sheet:
        rest = b""
        while piece := sheet.read(1 << 22):
            text = rest[-(1 << 22) :] + piece
            *whole_rows, rest = text.split(b"row>")
            has_merges = has_merges or b"mergeCell" in text
            for row in whole_rows:
                value = row.rfind(b"v>")
                value = max(value, row.rfind(b"is>", value + 1))
                if value > 0 and (cell := _CELL.match(row, max(0, row.rfind(b' r="', 0, value)))):
                    rows = max(rows, int(cell[2]))
                    last_cells.add(cell[1])
    columns = (reduce(lambda n, c: n * 26 + c - 64, letters, 0) for letters in last_cells)
    _check_extent(file, rows, max(columns, default=0))
    return has_merges


class _OpenDocument:
    def __init__(self, file: DataFile) -> None:
        self._file = file
        self._merges: dict[str, list[Merge]] = defaultdict(list)
        self._sheet = ""
        self._rows = self._columns = self._widest = 0  # so far

    def merges(self, archive: zipfile.ZipFile) -> dict[str, list[Merge]]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._see
        with archive.open("content.xml") as content:
            parser.ParseFile(content)
        return self._merges

    def _see(self, tag: str, attributes: dict[str, str]) -> None:
        def count(what: str) -> int:
            return int(attributes.get(f"table:number-{what}", 1))

        if tag == "table:table":
            self._sheet, self._rows, self._widest = attributes.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            self._rows, self._columns = self._rows + count("rows-repeated"), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            row, column = self._rows - 1, self._columns
            self._columns += count("columns-repeated")
            if "office:value-type" in attributes:
                self._widest = max(self._widest, self._columns)
                _check_extent(self._file, self._rows, self._widest)
            if (down := count("rows-spanned")) > 1:
                last = (row + down - 1, column + count("columns-spanned") - 1)
                self._merges[self._sheet].append(((row, column), last))
