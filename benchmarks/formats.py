"""Loading each kind of file at a usual size and at ten times that, against a pandas script."""

import gzip
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Measurement, time_command, time_oncomart
from oncomart.hidden_imports import hiding

START_UP_ROWS = 10  # shows what the imports cost
USUAL_ROWS = 100_000  # a large hospital's discharges in a year
EXCEL_ROWS = 20_000
LARGE_ROWS = 12_004_120
LARGEST_FOR_PEER = 2_000_000  # it holds the whole file in memory


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    from oncomart import synth

    def sample(rows: int) -> Path:
        path = scratch / f"discharges-{rows}.csv"
        if not path.exists():
            synth.write("discharges", rows=rows, seed=seed, out=path)
        return path

    cases = [
        (suffix, max(10, round(times * scale * (EXCEL_ROWS if suffix == "xlsx" else USUAL_ROWS))))
        for suffix in WRITERS
        for times in (1, 10)
    ]
    measurements = []
    for suffix, rows in [("csv", START_UP_ROWS), *cases, ("csv", round(scale * LARGE_ROWS))]:
        path = sample(rows).with_suffix(f".{suffix}")
        if not path.exists():
            # In a process of its own: a child's peak memory starts from its parent's.
            time_command(sys.executable, "-m", __name__, "write", sample(rows), path)
        measurements.append(_measure(path, f"{rows:,} synthetic discharges from {suffix}", rows))
    return measurements


def _measure(path: Path, task: str, rows: int) -> Measurement:
    from oncomart.intake.batch_log import read_log
    from oncomart.workspace import Workspace

    folder = path.with_name("workspace")
    shutil.rmtree(folder, ignore_errors=True)
    time_oncomart("init", folder)
    ours = time_oncomart("ingest", "discharges", path, "-w", folder)
    (batch,) = read_log(Workspace.open(folder))
    if (batch.status, batch.rows_loaded) != ("accepted", rows):
        raise RuntimeError(f"{path.name} did not load whole")
    if rows > LARGEST_FOR_PEER:
        return Measurement(f"Ingest {task}", ours)
    peer = time_command(sys.executable, "-m", __name__, "peer", path, folder / "peer.parquet")
    return Measurement(f"Ingest {task}", ours, "pandas and pandera", peer)


def _read(path: Path):
    import pandas as pd
    import pyreadstat

    numbers = {"year": "Int32", "age_years": "float64", "weight": "float64"}
    readers = {
        ".parquet": pd.read_parquet,
        ".xlsx": lambda path: pd.read_excel(path, dtype=str, engine="calamine"),
        ".dta": pd.read_stata,
        ".sav": lambda path: pyreadstat.read_sav(path)[0],
        ".xpt": lambda path: pyreadstat.read_xport(path)[0],
    }
    if path.suffix in readers:
        frame = readers[path.suffix](path).replace("", None)
    else:
        frame = pd.read_csv(path, dtype=str)
    return frame.astype(numbers)


@hiding("pyspark")  # pandera would import it, and its users need not have it
def _peer(path: Path, out: Path) -> None:
    """The same rules on rows and the same digest, but no quarantine or batch checks."""
    import pandera.pandas as pandera

    from oncomart.contracts.contract import load_contract
    from oncomart.files import sha256_of

    frame, columns = _read(path), {}
    for name, column in load_contract("discharges").columns.items():
        checks = [pandera.Check.in_range(column.min, column.max)] if column.is_number else []
        checks += [pandera.Check.isin(column.values)] if column.values else []
        checks += [pandera.Check.str_matches(column.pattern)] if column.pattern else []
        columns[name] = pandera.Column(checks=checks, nullable=not column.required, required=False)
    sha256_of(path)
    pandera.DataFrameSchema(columns).validate(frame, lazy=True, inplace=True).to_parquet(out)


def _write_gzip(csv: Path, out: Path) -> None:
    out.write_bytes(gzip.compress(csv.read_bytes(), compresslevel=3))


def _write_zip(csv: Path, out: Path) -> None:
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.write(csv, csv.name)


def _write_statistical(csv: Path, out: Path) -> None:
    import pyreadstat

    writer = "write_xport" if out.suffix == ".xpt" else f"write_{out.suffix[1:]}"
    getattr(pyreadstat, writer)(_read(csv), out)


WRITERS: dict[str, Callable[[Path, Path], object]] = {
    "csv": shutil.copy,
    "csv.gz": _write_gzip,
    "zip": _write_zip,
    "parquet": lambda csv, out: _read(csv).to_parquet(out),
    "xlsx": lambda csv, out: _read(csv).to_excel(out, index=False, engine="xlsxwriter"),
    "xpt": _write_statistical,
    "sav": _write_statistical,
    "dta": _write_statistical,
}

if __name__ == "__main__":
    job, source, target = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    work = _peer if job == "peer" else WRITERS["".join(target.suffixes)[1:]]
    work(source, target)
