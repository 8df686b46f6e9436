"""A cursor with short spans, against the rows that were added or changed."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

from oncomart.intake.pulls import cursors, fetching


@pytest.mark.parametrize("step", [1, 0.5])
def test_each_pull_brings_just_the_new_and_changed_rows(tmp_path, monkeypatch, step):
    monkeypatch.setattr(cursors, "SPAN_ROWS", 3)
    monkeypatch.setattr(fetching, "_ROWS", 4)
    draw, stamps, seen = Random(1), {}, tmp_path / "cursor" / "seen.hashes"
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.execute("create table t (id integer primary key, at integer)")
        for night in range(1, 16):
            # A row that changes takes a new value. A new one may tie, be late or have none.
            changed = dict.fromkeys(
                draw.sample(list(stamps), min(len(stamps), night % 3)), 9 * night
            )
            left = {stamps[id] for id in changed}
            values = [None, *(at for at in range(9 * night) if at not in left)]
            for id in range(len(stamps), len(stamps) + draw.randint(0, 6)):
                changed[id] = draw.choice(values if draw.random() < 0.3 else values[-4:])
            stamps |= changed
            database.executemany(f"replace into t values (?, ? * {step})", changed.items())
            with fetching.reading("sqlite:///db", tmp_path) as session:
                cursor = cursors.Cursor(session, "select * from t", "at", seen)
                found = cursor.new_rows().whole()[0].to_pylist()
            cursor.save(seen)
            assert sorted(map(int, found)) == sorted(changed)
