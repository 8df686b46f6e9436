"""SAS, SPSS and Stata files. Missing codes arrive empty, and labels are kept beside the codes."""

import codecs
import io
import math
import mmap
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from oncomart.errors import InputError
from oncomart.intake.read.grids import grid
from oncomart.intake.read.stream import HEAD_ROWS, DataFile, Head, Stream, head_of, in_parallel
from oncomart.intake.read.typed.as_text import NUMBERS, text_chunk, unreadable
from oncomart.intake.read.typed.own_process import in_own_process
from oncomart.intake.read.typed.stored_numbers import as_entered

_RANGE_CELLS = 10_000_000  # enough to be worth a process
_XPORT_RECORD_BYTES = 80
_XPORT_HEADER = b"HEADER RECORD*******"
_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)


@dataclass(frozen=True)
class _Dataset:
    file: DataFile
    maker: str
    kind: str  # names pyreadstat's reader

    def parse(self, content: Path | io.BytesIO, kind: str = "", **options: Any) -> Any:
        """The cells and the metadata."""
        kind = kind or self.kind
        if self.file.encoding and kind != "por":
            options["encoding"] = self.file.encoding
            with suppress(LookupError):  # ReadStat knows `iso8859-1`, but not `latin-1`
                options["encoding"] = codecs.lookup(self.file.encoding).name
        try:
            return getattr(pyreadstat, f"read_{kind}")(content, output_format="dict", **options)
        except _ERRORS as error:
            if not re.search("codec|encoding|character set", str(error)):
                raise unreadable(self.file, self.maker) from None
            raise InputError(
                f"{self.file.name}: its text cannot be decoded. Name its encoding, as in "
                "`--encoding cp1252` or the mapping line `encoding: cp1252`."
            ) from None

    def chunk(self, meta: Any, variables: dict[str, str], size: int, start: int) -> pa.Table:
        """A range of rows. `variables` gives each column's name in the file."""
        content: Path | io.BytesIO = self.file.path
        options: dict[str, Any] = {
            "usecols": [*variables.values()],
            "row_offset": start,
            "row_limit": size,
        }
        if self.kind == "xport":
            content, options["row_offset"] = _xport_range(self.file, meta, start, size), 0
        cells, _ = self.parse(content, disable_datetime_conversion=True, **options)
        columns = [as_entered(cells.pop(own), self.maker, meta, own) for own in variables.values()]
        return text_chunk([*variables], start, columns)


def open_statistical(file: DataFile, maker: str, kind: str) -> Stream:
    dataset = _Dataset(file, maker, kind)
    _, meta = dataset.parse(file.path, metadataonly=True)
    rows = _xport_rows(file, meta) if kind == "xport" else meta.number_rows
    names = grid.column_names(file, meta.column_names)
    own = dict(zip(names, meta.column_names, strict=True))
    labels = meta.variable_value_labels
    if kind == "sas7bdat" and (catalog := _sas_catalog(file.path)):
        formats = dataset.parse(catalog, "sas7bcat")[1].value_labels
        labels = {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        variables = {name: own[name] for name in [n for n in names if n in wanted] or names[:1]}
        size = max(1000, _RANGE_CELLS // max(len(variables), 10))
        if rows and rows > size:
            size = math.ceil(rows / math.ceil(rows / size))
            work = partial(in_own_process, dataset.chunk, meta, variables, size)
            yield from in_parallel(work, range(0, rows, size))
            return
        for start in count(0, size):  # some files do not state their number of rows
            if len(chunk := dataset.chunk(meta, variables, size, start)):
                yield chunk
            if rows or len(chunk) < size:
                return

    def head(columns: Sequence[str] = names) -> Head:
        try:
            return head_of(dataset.chunk(meta, {n: own[n] for n in columns}, HEAD_ROWS, 0))
        except InputError:  # text in a wrong encoding matters only if its column is loaded
            each = (head([name]) for name in columns if len(columns) > 1)
            return {name: cells for one in each for name, cells in one.items()}

    return Stream(
        file,
        names,
        read,
        spellings={n: NUMBERS for n in names if meta.readstat_variable_types[own[n]] != "string"},
        descriptions={n: text for n, text in zip(names, meta.column_labels, strict=False) if text},
        value_labels={
            name: {str(code): label for code, label in labels[own[name]].items()}
            for name in names
            if own[name] in labels
        },
        format=maker.lower(),
        head=head,
    )


def _xport_shape(content: mmap.mmap, meta: Any) -> tuple[int, int]:
    """Where a transport file's rows begin, and the bytes of each."""
    first = content.find(_XPORT_HEADER + b"OBS") + _XPORT_RECORD_BYTES
    return first, max(1, sum(meta.variable_storage_width.values()))


def _xport_rows(file: DataFile, meta: Any) -> int:
    """The file states no number, and its last record is filled up with blanks."""
    with _mapped(file) as content:
        first, width = _xport_shape(content, meta)
        if content.find(_XPORT_HEADER + b"MEMB", first) >= 0:
            raise InputError(f"{file.name}: holds several data sets. Export each by itself.")
        rows = (len(content) - first) // width
        if len(content) % _XPORT_RECORD_BYTES or content[first + rows * width :].strip(b" \0"):
            raise InputError(f"{file.name}: the file is cut short")
    return rows


def _xport_range(file: DataFile, meta: Any, start: int, size: int) -> io.BytesIO:
    """A file of only these rows. ReadStat would find them by decoding all that come before."""
    with _mapped(file) as content:
        first, width = _xport_shape(content, meta)
        begin = first + start * width
        return io.BytesIO(content[:first] + content[begin : begin + size * width])


def _mapped(file: DataFile) -> mmap.mmap:
    with file.path.open("rb") as content:
        return mmap.mmap(content.fileno(), 0, access=mmap.ACCESS_READ)


def _sas_catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, candidates), None)
