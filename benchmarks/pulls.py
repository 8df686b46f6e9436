"""PostgreSQL to a checked batch, against `pandas.read_sql` alone. It starts its own server."""

import sys
from pathlib import Path

from benchmarks.harness import Measurement, time_command, time_oncomart

ROWS = 5_000_000
QUERY = "select * from lab"
TABLE = """
select setseed({seed});
create table lab as
select
    'SYN-' || (n::bigint * 7919 % ({rows} / 8 + 1)) as patient_id,
    date '2010-01-01' + (random() * 5000)::int as date,
    (array['2857-1', '10334-1', '39156-5'])[1 + n % 3]::char(10) as code,
    round(exp(random() * 4)::numeric, 2) as value,
    (array['ng/mL', 'U/mL', 'kg/m2'])[1 + n % 3] as unit,
    9007199254740992 + n as result_id,
    timestamptz '2020-01-01' + n * interval '10 seconds' as changed_at
from generate_series(1, {rows}) as n;
create index on lab (changed_at)
"""
MORE = """
insert into lab
select patient_id, date + 1, code, value, unit, result_id + {rows}, now()
from lab limit {rows} / 100
"""


def run(scale: float, seed: int, folder: Path) -> list[Measurement]:
    from oncomart.intake.batch_log import read_log
    from oncomart.workspace import Workspace
    from tests.databases import execute, postgresql_running

    rows = max(1000, round(ROWS * scale))

    def workspace(name: str, setting: str = "") -> Path:
        time_oncomart("init", folder / name)
        text = f"source: lab_results\nurl: {url}\nquery: {QUERY}\n{setting}"
        (folder / name / "pulls" / "lab.yml").write_text(text, encoding="utf-8")
        return folder / name

    with postgresql_running() as new_database:
        url = new_database()
        execute(url, TABLE.format(seed=seed % 1000 / 1000, rows=rows))
        execute(url, "vacuum analyze lab")
        whole, by_cursor = workspace("whole"), workspace("cursor", "cursor: changed_at")
        peer = time_command(sys.executable, "-m", __name__, url)
        first, with_cursor = (time_oncomart("pull", "-w", each) for each in (whole, by_cursor))
        execute(url, MORE.format(rows=rows))
        later = time_oncomart("pull", "-w", by_cursor)
    loaded = [(b.status, b.rows_loaded) for b in read_log(Workspace.open(by_cursor))]
    if loaded != [("accepted", rows), ("accepted", rows // 100)]:
        raise RuntimeError(f"the pulls did not load whole: {loaded}")
    task = f"Pull {rows:,} synthetic results from PostgreSQL"
    return [
        Measurement(task, first, "pandas.read_sql, unchecked", peer),
        Measurement(f"{task}, with a cursor", with_cursor, "pandas.read_sql, unchecked", peer),
        Measurement("Then 1% more, by the cursor", later),
    ]


if __name__ == "__main__":
    import pandas as pd

    from oncomart.servers import connected

    with connected(sys.argv[1]) as engine:
        pd.read_sql(QUERY, engine)
