"""Finding the table in rows of cells: its header below any title, and its footer."""

import re
from collections import Counter
from collections.abc import Sequence

from oncomart.contracts.units import read_unit
from oncomart.errors import InputError
from oncomart.intake.read.limits import check_columns
from oncomart.intake.read.stream import MARKS, ORIGINAL, DataFile, Head

TOP_ROWS = 60
FOOT_ROWS = 20

Row = Sequence[str]

_ALSO_NAMES = ("unit", "units", "day", "days", "week", "month", "year")
_LETTER = re.compile(r"[^\W\d_]")
_TOTAL = re.compile(r"(grand |sub)?totals?\W*", re.IGNORECASE)
_FOOTER_WORD = re.compile(
    r"(sum|mean|average|count|rows|records|end)\W*$"
    r"|(totals?|exported|generated|printed|source|notes?|page|end of)[ :]|.*:$|# ",
    re.IGNORECASE,
)


def filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def is_unit(cell: str) -> bool:
    """Not one that is as likely a name, such as `day` or `H`."""
    cell = cell.strip()
    return 1 < len(cell) < 30 and cell.lower() not in _ALSO_NAMES and bool(read_unit(cell))


def count_names(row: Row) -> int:
    """How much a row looks like a header. R and pandas leave the first name out."""
    names = sum(1 for cell in row if _LETTER.search(cell) and not is_unit(cell))
    return names + (names > 1 and not row[0].strip())


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and filled(row))
    return widths.most_common(1)[0] if widths else (1, 0)


def find_header(rows: Sequence[Row]) -> int:
    """The index of the first row with the most names, which a title has fewer of."""
    width, _ = usual_width(rows)

    def likeness(index: int) -> tuple[int, bool, bool]:
        row = rows[index]
        is_comment = bool(row) and row[0].startswith("# ")
        stands_alone = index + 1 < len(rows) and not filled(rows[index + 1])
        names = min(count_names(row), width)
        return names, bool(filled(row)) and not is_comment, not (stands_alone and is_title(index))

    def is_title(index: int) -> bool:
        later = [count_names(row) for row in rows[index + 1 :] if filled(row)]
        return len(later) > 1 and later[0] > max(later[1:])

    return max(range(len(rows)), key=likeness)


def column_names(file: DataFile, header: Row, width: int = 0) -> tuple[str, ...]:
    """Distinct names. A repeated one is numbered, as in `psa #2`, and matching refuses it."""
    check_columns(file.name, max(len(header), width))
    if not filled(header):
        raise InputError(f"{file.name}: no header row was found, so there is nothing to load")
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate([*header, *[""] * (width - len(header))], 1):
        name = "".join(filter(str.isprintable, " ".join(cell.split()))) or f"(column {position})"
        if name in MARKS or name.startswith(ORIGINAL):
            name = name.lstrip("_")
        while seen[name]:
            seen[name] += 1
            name = f"{name} #{seen[name]}"
        seen[name] = 1
        names.append(name)
    return tuple(names)


def by_column(names: Sequence[str], rows: Sequence[Row]) -> Head:
    whole = [row for row in rows if len(row) == len(names)]
    return {name: [row[place] for row in whole] for place, name in enumerate(names)}


def count_footer(last_rows: Sequence[Row], width: int) -> int:
    """How many of a table's last rows are totals or remarks, not records."""
    count = 0
    while count < len(last_rows) and _is_footer(last_rows[-1 - count], last_rows[0], width):
        count += 1
    return count


def _is_footer(row: Row, record: Row, width: int) -> bool:
    cells = filled(row)
    if not cells or _TOTAL.fullmatch(cells[0]):
        return True
    if width > 1 and len(cells) == 1 and re.search(r"\s|^[\W_]+$", cells[0]):
        return True
    # `average` is also a finding, and a hospital may be called Page Memorial.
    among_ids = row is not record and bool(row[0].strip() and re.search("[0-9]", record[0]))
    return bool(_FOOTER_WORD.match(cells[0])) and (len(row) != width or among_ids)
