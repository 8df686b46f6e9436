"""Studies over a made-up table, without dbt, so that their tests take a second."""

import os
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from oncomart import database
from oncomart.cli import app
from oncomart.release.publishing import publish_tables
from oncomart.scoring.scoring_stage import score
from oncomart.studies.registry import model_versions
from oncomart.studies.training import train
from oncomart.tables import Part, Table
from oncomart.workspace import FORMAT_VERSION, Workspace


def cohort(rows, seed=0, strength=1.0):
    """Made-up men whose log odds are known exactly."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "record_id": [f"r{seed}-{i}" for i in range(rows)],
            "age": rng.integers(45, 86, rows),
            "psa": np.round(np.exp(rng.normal(2, 0.8, rows)), 1) + 0.1,
            "dre": rng.random(rows) < 0.3,
            "group": rng.choice(["a", "b", "c"], rows),
            "site": rng.choice(["North", "South", "West"], rows),
        }
    )
    effect = 0.05 * (frame.age - 65) + 0.7 * (np.log2(frame.psa) - 3) + frame.dre
    risk = 1 / (1 + np.exp(1 - strength * (effect + 0.5 * (frame.group == "c"))))
    return frame.assign(sick=pd.array(rng.random(rows) < risk, "boolean"))


PREDICTORS = {"age": {}, "psa": {"transform": "log2"}, "dre": {}, "group": {}}


class Lab:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        (folder / "oncomart.yml").write_text(f"format_version: {FORMAT_VERSION}\n")
        self.workspace = Workspace.open(folder)
        self.workspace.studies.mkdir(parents=True)
        self.workspace.data.mkdir()
        self.marts = {}

    def put(self, frame, name="people"):
        self.marts[f"marts.{name}"] = Table(parts=(Part(path=self._write(frame)),))
        return self

    def append(self, frame):
        """A later batch, which replaces the rows that share its record_id."""
        part = Part(path=self._write(frame), replaces=self._write(frame[["record_id"]]))
        parts = (*self.marts["marts.people"].parts, part)
        self.marts["marts.people"] = Table(parts=parts, key=("record_id",))

    def study(self, name="s", **settings):
        defaults = {
            "table": "people",
            "outcome": {"column": "sick"},
            "predictors": PREDICTORS,
            "validation": {"bootstrap": 0},
        }
        text = yaml.safe_dump({**defaults, **settings}, sort_keys=False)
        (self.workspace.studies / f"{name}.yml").write_text(text)
        return self

    def run(self, retrain=False, as_of=date(2026, 1, 1)):
        outcomes = train(self.workspace, self.marts, retrain=retrain, as_of=as_of)
        self.outcomes = {outcome.study: outcome for outcome in outcomes}
        tables = {
            **score(self.workspace, self.marts),
            **model_versions.result_tables(self.workspace),
        }
        self.connection = database.connect()
        database.create_views(self.connection, self.workspace.root, {**tables, **self.marts})
        return self

    def publish(self, **options):
        self.run(**options)
        publish_tables(self.workspace, self.marts, date(2026, 1, 1))
        return self

    def command(self, *arguments):
        """What a command prints, when it is run in this process and in this workspace."""
        words = ["-w", self.workspace.root, *arguments]
        with mock.patch.dict(os.environ):
            done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    def frame(self, query):
        return self.connection.execute(query).df()

    def rows(self, query):
        return self.connection.execute(query).fetchall()

    def one(self, query):
        ((value,),) = self.rows(query)
        return value

    def metric(self, metric, evaluation, model="full", subgroup="all"):
        return self.one(
            f"select value from results.metrics where model = '{model}' and metric = '{metric}' "
            f"and evaluation = '{evaluation}' and subgroup = '{subgroup}'"
        )

    def model(self, name=None, study="s"):
        return model_versions.open_model(self.workspace, study, name)

    def _write(self, frame):
        path = self.workspace.data / f"{len(list(self.workspace.data.glob('*.parquet')))}.parquet"
        frame.to_parquet(path, index=False)
        return self.workspace.relative(path)
