"""The overview, data quality and monitoring, after a night on which several things went wrong."""

import csv
import re
import shutil
from datetime import date

import pytest

from oncomart import synth
from oncomart.intake.ingest import ingest
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import refresh
from oncomart.presentation.blocks import Link
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Rows
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.views import data, model_monitoring, overview
from oncomart.presentation.wording import RATIO
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace
from tests.presentation.shown import every_block, text_of

pytestmark = pytest.mark.slow
STUDY, SOURCE = "prostate_biopsy", "prostate_biopsies"


@pytest.fixture(scope="module")
def troubled(biopsy_workspace, built_once):
    def load(workspace, name, seed, psa_times):
        file = workspace.root / name
        synth.write(SOURCE, rows=600, seed=seed, out=file)
        rows = list(csv.DictReader(file.read_text().splitlines()))
        for row in rows:
            row["psa_ng_ml"] = row["psa_ng_ml"] and round(float(row["psa_ng_ml"]) * psa_times, 1)
        for row in rows[:3]:
            row["record_id"] = ""
        with file.open("w", newline="") as out:
            csv.writer(out).writerows([list(rows[0]), *(row.values() for row in rows)])
        ingest(workspace, SOURCE, file)

    def build(folder):
        workspace = Workspace.open(shutil.copytree(biopsy_workspace.root, folder))
        scores = Snapshot(open_release(workspace)).rows("scores.current", outcome=None)
        results = [
            f"{s['record_id']},{s['probability'] > 0.55 or n % 7 == 0}"
            for n, s in enumerate(scores.having("probability"))
        ]
        (folder / "pathology.csv").write_text("\n".join(["record_id,cancer", *results]))
        ingest(workspace, SOURCE, folder / "pathology.csv")
        load(workspace, "usual.csv", 2, 1)
        load(workspace, "shifted.csv", 3, 1.5)
        load(workspace, "slipped.csv", 4, 10)
        study = workspace.studies / f"{STUDY}.yml"
        study.write_text(study.read_text().replace("bootstrap: 1000", "bootstrap: 0"))
        refresh(workspace, as_of=AS_OF, retrain=True)

    return Snapshot(open_release(built_once("troubled", build)))


@pytest.mark.parametrize("exact", [True, False])
def test_the_first_page_tells_of_the_held_file_the_drift_and_the_challenger(troubled, exact):
    reading = Reading(troubled, exact=exact)
    attention = overview.attention(troubled.release.workspace, reading)
    assert "held for checking" in repr(attention)
    links = [block.params["batch"] for block in attention if isinstance(block, Link)]
    files = [troubled.rows("quality.batches", batch_id=batch)[0]["file"] for batch in links]
    assert {"slipped.csv", "shifted.csv"} <= set(files)
    assert (".csv" in text_of(list(every_block(troubled.release.workspace, reading)))) == exact
    card = overview.study_card(reading, STUDY)
    assert card.verdict == "Use with care"
    assert "PSA runs higher" in repr(card)
    assert "A newer version, v2, is waiting" in repr(card)
    assert "Shifted" in text_of(model_monitoring.monitoring(reading, STUDY))
    assert f"{'slipped.csv' if exact else 'File 5'} is held back" in text_of(data.troubles(reading))


def test_monitoring_shows_how_first_scores_fared(troubled):
    stored = troubled.rows("monitoring.performance", period="all").first()
    shown = repr([*model_monitoring.monitoring(Reading(troubled, exact=True), STUDY)])
    assert f"value='{stored['auc']:.3f}'" in shown
    assert "Share whose outcome was ever verified" in shown


@pytest.mark.parametrize(("exact", "file"), [(True, "shifted.csv"), (False, "File 4")])
def test_monitoring_numbers_a_file_as_the_data_page_does(troubled, exact, file):
    blocks = list(model_monitoring.monitoring(Reading(troubled, exact=exact), STUDY))
    assert f"In {file}, the latest" in text_of(blocks)
    assert "Predicted risk" in text_of(blocks)
    points = [row for rows in blocks[-1].spec["datasets"].values() for row in rows]
    assert {row["label"] for row in points if row.get("tip") == file} == {"4"}


def test_monitoring_explains_what_would_seem_to_disagree(troubled):
    class Altered(Snapshot):
        """The alert is about an earlier file, and the first quarter has no figures."""

        def rows(self, table, **equal):
            rows = super().rows(table, **equal)
            if table == "monitoring.drift":
                return Rows(row | {"shifted": False} for row in rows)
            if table == "monitoring.performance":
                earlier = {"period": "1999-Q1", "period_start": date(1999, 1, 1), RATIO: None}
                rows.append(rows.having("period_start")[0] | earlier)
            return rows

    reading = Reading(Altered(troubled.release), exact=True)
    text = text_of(model_monitoring.monitoring(reading, STUDY))
    assert "Within chance, but shifted in shifted.csv" in text
    assert "There are no figures for 1999-Q1" in text
    assert f"{reading.findings(STUDY).metric('continuous', 'auc')['value']:.3f} in valid" in text


def test_only_an_exact_reader_is_given_the_challenger(troubled):
    versions = [
        Reading(troubled, exact=e).findings(STUDY, challenger=True).study["version"]
        for e in (True, False)
    ]
    assert versions == ["v2", "v1"]


def test_a_lead_is_not_told_how_few_rows_were_set_aside(troubled):
    def row(exact):
        return next(
            r
            for r in list(data.quality(Reading(troubled, exact=exact), SOURCE))[1].rows
            if r[0] == ("usual.csv" if exact else "File 3")
        )

    assert row(exact=True)[3:6] == ["597", "0", "3"]
    assert row(exact=False)[3:6] == ["about 600", "0", "1–10"]


def test_a_lead_is_given_no_exact_count_of_waiting_patients(troubled):
    tiles = overview.waiting(Reading(troubled, exact=False), STUDY).tiles
    assert all(re.fullmatch(r"\d+–\d*0|about \d+0", tile.value) for tile in tiles)
