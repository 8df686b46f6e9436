"""Fixed-width reading against Polars and DuckDB, and loading each research format."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import polars as pl

from benchmarks.harness import Measurement, time_call, time_oncomart
from oncomart import synth
from oncomart.intake.read.fixed.layout import Field
from oncomart.intake.read.fixed.layout_dialects import layout_text, parse_layout
from oncomart.intake.read.opening import open_file
from oncomart.intake.read.stream import DataFile
from oncomart.operations.create import create_workspace

NIS_ROWS = 8_000_000  # one year
LOADS = (
    ("NIS 2011", "discharges", "nis", "NIS_2011_Core.ASC", 2011, NIS_ROWS),
    ("NIS 2015, three files", "discharges", "nis", "NIS_2015_Core.ASC", 2015, NIS_ROWS),
    ("diagnoses one a row", "discharges", "long", "diagnoses.csv", None, 500_000),
    ("legacy SEER", "registry_cases", "seer", "MALEGEN.TXT", None, 1_300_000),
    ("SEER*Stat", "registry_cases", "seerstat", "export.txt", None, 1_300_000),
    ("NAACCR XML", "registry_cases", "naaccr", "cases.xml", None, 400_000),
    ("NHIS", "survey_adults", "nhis", "SAMADULT.DAT", None, 120_000),
    ("PLCO", "marker_results", "plco", "ovar_data.csv", None, 78_000),
)


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    measurements = []
    for number, (label, source, format, name, year, usual_rows) in enumerate(LOADS):
        folder, rows = scratch / f"format{number}", max(100, round(usual_rows * scale))
        out = folder / name
        files = synth.write(source, rows=rows, seed=seed, out=out, format=format, year=year)
        if number == 0:
            measurements += _against_peers(*files, rows)
        workspace = create_workspace(folder / "workspace")
        timing = time_oncomart("-w", workspace.root, "ingest", source, out)
        megabytes = sum(path.stat().st_size for path in files) / 1e6
        measurements.append(
            Measurement(f"Ingest {label}, {rows:,} records", timing, remark=f"{megabytes:,.0f} MB")
        )
        for path in files:
            path.unlink()
    return measurements


def _against_peers(data: Path, layout: Path, rows: int) -> list[Measurement]:
    """Each cuts out and trims every field, and counts the filled cells."""
    fields = parse_layout(layout_text(layout), layout.name).fields
    readers: dict[str, Callable[[], int]] = {
        "oncomart": partial(_ours, data, layout),
        "Polars, streaming": partial(_polars, data, fields),
        "DuckDB": partial(_duckdb, data, fields),
    }
    counts: set[int] = set()
    timings = {}
    for name, read in readers.items():
        read()  # so that no reader is timed with its imports
        gc.collect()
        timings[name] = time_call(lambda read=read: counts.add(read()))
    if len(counts) > 1:
        raise RuntimeError(f"The readers disagree on the number of filled cells: {counts}")
    ours = timings.pop("oncomart")
    task = f"Cut {len(fields)} fixed-width fields from {rows:,} lines"
    return [Measurement(task, ours, name, timing) for name, timing in timings.items()]


def _ours(data: Path, layout: Path) -> int:
    stream = open_file(DataFile(data, data.name, ""), layout)
    chunks = stream.read(stream.columns)
    return sum(len(chunk) - chunk[name].null_count for chunk in chunks for name in stream.columns)


def _polars(data: Path, fields: tuple[Field, ...]) -> int:
    line = pl.col("line")
    cells = {f.name: line.str.slice(f.start - 1, f.width).str.strip_chars(" ") for f in fields}
    lines = pl.scan_csv(data, has_header=False, schema={"line": pl.String}, quote_char=None)
    filled = lines.select(**cells).select((pl.all() != "").sum())
    return sum(filled.collect(engine="streaming").row(0))


def _duckdb(data: Path, fields: tuple[Field, ...]) -> int:
    filled = ", ".join(f"count(nullif(trim(line[{f.start}:{f.end}]), ''))" for f in fields)
    lines = "read_csv(?, columns = {line: 'varchar'}, header = false, auto_detect = false)"
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        return sum(connection.execute(f"select {filled} from {lines}", [str(data)]).fetchall()[0])
