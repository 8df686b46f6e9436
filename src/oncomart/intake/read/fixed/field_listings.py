"""Layouts that list a field a line: HCUP's FileSpecifications, and a plain table of widths.

Each parser returns None for text of another kind.
"""

import csv
import re
from itertools import islice

from oncomart.intake.read.fixed.layout import MAX_FIELDS, Field, Layout, LayoutError

TITLE_LINES = 20
HEADERS = {
    "name": ("name", "field", "variable", "column", "fieldname", "variablename", "columnname"),
    "start": ("start", "from", "begin", "position", "positions"),
    "end": ("end", "to", "stop"),
    "width": ("width", "length", "len"),
    "type": ("type",),
    "decimals": ("decimals",),
}
NUMBER_TYPES = {"num", "numeric", "number", "int", "integer", "float", "double"}
FILLER_NAMES = {"", "filler"}

_SPECIFIED_FIELD = re.compile(
    r"""\s*+\w++\s++\d{4}\s++\w++\s++\d++\s++(?P<name>\w{1,64})
    \s++(?P<start>\d{1,9})\s++(?P<end>\d{1,9})(?:\s++(?P<decimals>\d))?\s++(?P<type>num|char)\b""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def parse_file_specifications(text: str) -> Layout | None:
    """The columns of these files move between years, so rows are split on blanks."""
    fields = []
    for line, row in enumerate(text.split("\n"), 1):
        if found := _SPECIFIED_FIELD.match(row):
            span = int(found["start"]), int(found["end"])
            numeric = found["type"].lower() == "num"
            decimals = int(found["decimals"] or 0) * numeric
            fields.append(Field(found["name"], *span, line, numeric, decimals))
        elif fields and row.strip(" \t\x1a"):
            raise LayoutError(line, "expected a field's name, start, end and Num or Char")
    if not fields:
        return None
    stated = _stated("Total Number of (?:Data Elements|Variables)", text)
    if stated not in (None, len(fields)):
        cause = f"the list ends after {len(fields)} fields, but the header states {stated}"
        raise LayoutError(fields[-1].line, cause)
    return Layout(tuple(fields), _stated("Total Record Length", text))


def _stated(label: str, text: str) -> int | None:
    found = re.search(rf"{label}: *+([0-9]{{1,9}})", text, re.IGNORECASE)
    return int(found[1]) if found else None


def parse_table(text: str) -> Layout | None:
    """Columns `name` and `width`, or `start` and `end`. Two columns need no header."""
    lines = [
        (line, row)
        for line, row in enumerate(text.split("\n"), 1)
        if row.strip(" \t,;|") and not row.lstrip().startswith("#")
    ]
    for index, (_, row) in enumerate(lines[:TITLE_LINES]):
        separator = next((mark for mark in "\t;,|" if mark in row), None)
        cells = _cells(row, separator)
        roles = [_role(cell) for cell in cells]
        if "name" in roles and {"width", "start"} & set(roles):
            return _table(lines[index + 1 :], separator, roles)
        if index == 0 and len(cells) == 2 and re.fullmatch(r"[0-9]+( ?- ?[0-9]+)?", cells[1]):
            ranges = any(re.search(r"[0-9] ?- ?[0-9]", row) for _, row in lines)
            return _table(lines, separator, ["name", "start" if ranges else "width"])
    return None


def _table(lines: list[tuple[int, str]], separator: str | None, roles: list[str | None]) -> Layout:
    fields: list[Field] = []
    end = 0
    for line, row in islice(lines, MAX_FIELDS + 1):
        # Reversed, so that the first of two columns with one role counts.
        cells = dict(reversed(list(zip(roles, _cells(row, separator), strict=False))))
        name = cells.get("name", "")[:64]
        start, end = _span(cells, end + 1, line)
        decimals = _whole(cells, "decimals", line) or 0
        numeric = decimals > 0 or cells.get("type", "").lower() in NUMBER_TYPES
        if name.lower() in FILLER_NAMES:
            name = f"filler_{line}"
        fields.append(Field(name, start, end, line, numeric, decimals))
    return Layout(tuple(fields))


def _span(cells: dict[str | None, str], next_position: int, line: int) -> tuple[int, int]:
    if "start" in cells and not {"end", "width"} & set(cells):
        first, _, last = cells["start"].partition("-")
        cells = {"start": first.strip(), "end": last.strip() or first.strip()}
    start, end, width = (_whole(cells, role, line) for role in ("start", "end", "width"))
    start = next_position if start is None else start
    if width is not None and end not in (None, start + width - 1):
        raise LayoutError(line, "the start, end and width disagree")
    if width is not None:
        return start, start + width - 1
    if end is None:
        raise LayoutError(line, "the field has neither a width nor an end")
    return start, end


def _whole(cells: dict[str | None, str], role: str, line: int) -> int | None:
    cell = cells.get(role, "")
    if cell in ("", "NA"):
        return None
    found = re.fullmatch(r"([0-9]{1,9})(\.0)?", cell)
    if not found:
        raise LayoutError(line, f"the {role} is not a whole number")
    return int(found[1])


def _cells(row: str, separator: str | None) -> list[str]:
    if separator is None:
        return re.sub(r"(?<=[0-9]) ?- *+(?=[0-9])", "-", row).split()
    try:
        cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell past the csv module's limit
        return []
    return [cell.strip() for cell in cells]


def _role(header: str) -> str | None:
    letters = re.sub(r"[^a-z]", "", header.lower())
    return next((role for role, names in HEADERS.items() if letters in names), None)
