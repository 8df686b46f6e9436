"""Limits on input. Each is far above real use, and a file past one is refused at once."""

from oncomart.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_COLUMNS = 5_000
MAX_EXPANSION = 200  # times the packed size, once past FREE_EXPANSION_BYTES
FREE_EXPANSION_BYTES = 32_000_000
MAX_ARCHIVE_FILES = 2_000
MAX_SHEET_CELLS = 50_000_000


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{name}: {count:,} columns is past the limit of {MAX_COLUMNS:,}")


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, packed * MAX_EXPANSION):
        raise InputError(
            f"{name}: it unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If the file is sound, unpack it and load that."
        )
