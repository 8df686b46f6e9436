"""Streaming frames into one CSV, TSV or Parquet file."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from oncomart.errors import InputError
from oncomart.files import replacing

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write_table(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """The file's name chooses its format."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in SEPARATORS:
        write_delimited(frames, path, SEPARATORS[suffix])
    elif path.suffix.lower() == ".parquet":
        _write_parquet(iter(frames), path)
    else:
        raise InputError(f"{path}: the name must end in .csv, .tsv, .csv.gz, .tsv.gz or .parquet")


def write_delimited(
    frames: Iterable[pl.DataFrame], path: Path, separator: str, *, header: bool = True
) -> None:
    with opened(path) as file:
        for number, frame in enumerate(frames):
            frame.write_csv(file, separator=separator, include_header=header and number == 0)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears only once it is whole, compressed if its name ends in .gz."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".gz":
            # Without a name or a time in the header, equal content gives equal bytes.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as compressed:
                yield cast(IO[bytes], _Forwarding(compressed))
        else:
            yield file


class _Forwarding:
    """Hides `fileno`, through which Polars would write past the compression."""

    def __init__(self, file: gzip.GzipFile) -> None:
        self.write, self.flush = file.write, file.flush


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(frames)
    with opened(path) as file, pq.ParquetWriter(file, first.to_arrow().schema) as writer:
        for frame in chain([first], frames):
            writer.write_table(frame.to_arrow())
