"""A value that a person typed, read as a file's cell would be."""

from oncomart.contracts.contract import Column
from oncomart.errors import InputError
from oncomart.intake.parse.cell_reader import Cell, CellReader
from oncomart.intake.parse.dates import readings, split_time
from oncomart.intake.parse.numerals import split_number
from oncomart.intake.read.vocabulary import MINUS, Spelling

_WANTED = {"boolean": "yes or no", "date": "a date", "integer": "a whole number"}


def read_entered(column: Column, text: str, *, called: str | None = None) -> Cell:
    """The value, None if it is not known, and any bound. Errors name the field as `called`.

    >>> psa = Column(name="psa", data_type="double", unit="ng/ml")
    >>> [read_entered(psa, text)[:2] for text in ("4,5", "900 pg/mL", ">100", "unknown")]
    [(4.5, None), (0.9, None), (100.0, '>'), (None, None)]
    """
    name, text = called or column.name, text.strip()
    if doubt := _doubt(column, text):
        raise InputError(f"{name} can be read in two ways: {doubt}.")
    cell = CellReader(column, Spelling(), surveyed=True, takes_bounds=not column.is_age).read(text)
    if column.values and cell.value not in (None, *column.values):
        raise InputError(f"{name} must be one of {', '.join(column.values)}.")
    if cell.reason:
        unit = f" in {column.unit}" if column.unit else ""
        raise InputError(f"{name} must be {_WANTED.get(column.data_type, f'a number{unit}')}.")
    return cell


def _doubt(column: Column, text: str) -> str | None:
    """What only the rest of a file's column could settle."""
    if column.data_type == "boolean" and text in MINUS:
        return "write no, or unknown"
    if column.data_type == "date" and len({*readings(split_time(text)[0]).values()}) > 1:
        return "write it as year-month-day"
    number = split_number(text) if column.is_number and "," in text else None
    if number and len({*number.readings.values()}) > 1:
        return "write decimals with a point, and thousands with no mark"
    return None
