"""Opening a data file of any kind as a stream of text."""

from oncomart.intake.read.stream import DataFile, Stream

STATISTICAL_SUFFIXES = (".sas7bdat", ".xpt", ".sav", ".zsav", ".por", ".dta")


def open_file(file: DataFile) -> Stream:
    """Content decides where it can, because systems call their CSV exports `.xls`."""
    with file.path.open("rb") as content:
        start = content.read(4)
    if start == b"PAR1":
        from oncomart.intake.read.typed_files import open_parquet

        return open_parquet(file)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from oncomart.intake.read.workbook import open_workbook

        return open_workbook(file)
    if file.path.suffix.lower() in STATISTICAL_SUFFIXES:
        from oncomart.intake.read.typed_files import open_statistical

        return open_statistical(file)
    from oncomart.intake.read.delimited import open_delimited

    return open_delimited(file)
