"""Random corrections, reverts, spellings, removals and erasures, against a plain model."""

from random import Random

import pytest

from oncomart import database
from oncomart.intake.erasing.raw_erasure import erase_rows
from oncomart.intake.quality.repair import accept, withdraw
from oncomart.intake.records import packs
from oncomart.warehouse.build import build
from oncomart.warehouse.project import create_project

CONTRACT = """
sources:
  - name: raw
    tables:
      - name: SOURCE
        columns:
          - {name: record_id, data_type: varchar, config: {meta: {required: true}}}
          - {name: patient_id, data_type: varchar}
          - {name: size, data_type: double}
          - {name: cancer, data_type: boolean, config: {meta: {outcome: true}}}
"""
SPELLINGS = ("{}", "{}.0", '="{}"', " {} ", "'{}", "{}.00")
COLUMNS = {
    "export": ("patient_id", "size", "cancer"),
    "correction": ("size",),
    "pathology": ("cancer",),
}


def by_the_rules(files):
    records, made, present, exported = {}, set(), set(), set()
    for kind, rows in files:
        for id, row in rows.items():
            is_first = kind != "pathology" and id not in made
            given = {name: v for name, v in row.items() if not (is_first and v is None)}
            records.setdefault(id, dict.fromkeys(COLUMNS["export"])).update(given)
        if kind != "pathology":
            made |= rows.keys()
            present |= rows.keys()
        if kind == "export":
            present -= exported - rows.keys()
            exported |= rows.keys()
    return {id: tuple(records[id].values()) for id in present}


class History:
    def __init__(self, desk, seed):
        self.desk, self.draw, self.source = desk, Random(seed), f"scans_{seed}"
        self.ids = [str(1000 * (seed + 1) + n) for n in range(7)]
        self.files, self.out, self.blocked, self.exports = {}, set(), set(), []
        models = f"workspace/dbt_project/models/{self.source}"
        desk.save(CONTRACT.replace("SOURCE", self.source), f"{models}.yml")
        desk.save(f"{{{{ oncomart.current_records('{self.source}') }}}}", f"{models}_now.sql")

    def step(self):
        action = self.draw.choice([*COLUMNS, *COLUMNS, "export", "revert", "withdraw", "erase"])
        if action in COLUMNS:
            self.deliver(action, *self.random_file(action))
        elif action == "revert" and len(self.exports) > 1 and self.exports[-2] != self.exports[-1]:
            self.deliver("export", *self.exports[-2])
        elif action == "withdraw" and self.files:
            batch_id = self.draw.choice(list(self.files))
            (accept if batch_id in self.out else withdraw)(self.desk.workspace, batch_id)
            self.out ^= {batch_id}
        elif action == "erase" and self.exports:
            id = self.draw.choice(list(self.exports[-1][0]))
            erase_rows(self.desk.workspace, self.draw.choice([f"009{id}", self.spelt(f"9{id}")]))
            self.blocked.add(id)

    def spelt(self, id):
        return self.draw.choice(SPELLINGS).format(id)

    def random_file(self, kind):
        rows, lines = {}, [",".join(["record_id", *COLUMNS[kind]])]
        for id in self.draw.sample(self.ids, self.draw.randint(4, 6) if kind == "export" else 2):
            size, cancer = self.draw.randint(1, 3), self.draw.choice([True, False, None])
            values = {"patient_id": f"9{id}", "size": size, "cancer": cancer}
            rows[id] = {name: values[name] for name in COLUMNS[kind]}
            cells = [self.spelt(v) if isinstance(v, str) else v for v in (id, *rows[id].values())]
            lines.append(",".join("" if cell is None else str(cell) for cell in cells))
        return rows, "\n".join([*lines, ""])

    def deliver(self, kind, rows, text):
        path = self.desk.save(text, f"{self.source}/{kind}.csv")
        mapping = "complete: true" if kind == "export" else None
        batch = self.desk.load(path, self.source, mapping)
        if batch.status == "held":
            accept(self.desk.workspace, batch.batch_id)
        self.files[batch.batch_id] = kind, rows
        self.exports += [(rows, text)] if kind == "export" else []

    def expected(self):
        files = (file for batch_id, file in self.files.items() if batch_id not in self.out)
        return {id: row for id, row in by_the_rules(files).items() if id not in self.blocked}


@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 5), marks=pytest.mark.slow)])
def test_the_records_follow_the_rules(desk, seeds, monkeypatch):
    monkeypatch.setattr(packs, "FEWEST_BATCHES", 2)
    monkeypatch.setattr(packs, "MOST_BATCHES", 5)
    create_project(desk.workspace.dbt_project)
    histories = [History(desk, seed) for seed in seeds]
    for history in histories:
        for _ in range(16):
            history.step()
            found = [desk.current(name, history.source) for name in COLUMNS["export"]]
            assert {id: tuple(c[id] for c in found) for id in found[0]} == history.expected()
    if len(histories) > 1:
        connection = database.connect()
        database.create_views(connection, desk.workspace.root, build(desk.workspace))
        for history in histories:
            rows = connection.sql(f"from marts.{history.source}_now").fetchall()
            assert {row[0]: row[1:4] for row in rows} == history.expected()
