"""Writing frames as fixed-width lines, and their layout as a SAS load program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oncomart.files import write_bytes
from oncomart.synth.tabular import opened

# Ids in these formats are numbers, so this field marks a file as synthetic.
MARK = {"SYNTHETIC": pl.lit("SYN")}
KEY_DIGITS = 19


@dataclass(frozen=True)
class Written:
    """A field's cells. Text is left-justified; a number is right-justified with `fill`."""

    cells: pl.Expr
    width: int
    text: bool = False
    fill: str = " "
    decimals: int = 0


def write_fixed_width(
    frames: Iterable[pl.DataFrame], fields: Mapping[str, Written], out: Path, program: Path
) -> list[Path]:
    fields = {**fields, **{name: Written(mark, 3, text=True) for name, mark in MARK.items()}}
    line = pl.concat_str(_padded(field) for field in fields.values())
    with opened(out) as file:
        for frame in frames:
            frame.select(line).write_csv(file, include_header=False, quote_style="never")
    write_bytes(program, _sas_program(fields, out.name).encode())
    return [out, program]


def beside(out: Path, pattern: str) -> Path:
    """A name built on the data file's stem."""
    return out.with_name(pattern.format(Path(out.name.removesuffix(".gz")).stem))


def key_part(position: int) -> pl.Expr:
    """A part of a synthetic record_id such as `SYN-2010-1000000007`."""
    return pl.col("record_id").str.split("-").list.get(position)


def coded(column: str, meanings: dict[Any, Any], missing: int | None = None) -> pl.Expr:
    """The first code of each meaning, from the table by which the format is read."""
    codes = {meaning: code for code, meaning in reversed(meanings.items()) if meaning is not None}
    return pl.col(column).replace_strict(codes, default=missing)


def _padded(field: Written) -> pl.Expr:
    cells = field.cells.cast(pl.String)
    if field.text:
        return cells.fill_null("").str.pad_end(field.width)
    return cells.str.pad_start(field.width, field.fill).fill_null(" " * field.width)


def _sas_program(fields: Mapping[str, Written], data_name: str) -> str:
    inputs, start = [], 1
    for name, field in fields.items():
        informat = f"{'$CHAR' * field.text}{field.width}.{field.decimals or ''}"
        inputs.append(f"  @{start:<5}{name:<16}{informat}")
        start += field.width
    quoted_name = data_name.replace("'", "''")
    return "\n".join(
        [
            "/* Loads SYNTHETIC data written by oncomart. No real person is in it. */",
            "DATA synthetic;",
            f"INFILE '{quoted_name}' LRECL = {start - 1};",
            "INPUT",
            *inputs,
            "  ;",
            "RUN;\n",
        ]
    )
