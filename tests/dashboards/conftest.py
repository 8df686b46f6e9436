import csv
from datetime import timedelta

import pytest

from oncomart import synth
from oncomart.intake.ingest import ingest
from oncomart.operations.create import create_workspace
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import publish_current, refresh
from oncomart.studies.registry.model_versions import promote
from tests.dashboards.visits import MARKED_UP, SITE, STUDY, visit  # noqa: F401

# Record, patient, days before the release's date, and PSA. None of them has a result yet.
PLANTED = [
    ("SYN-NEW", MARKED_UP, 0, 30),
    ("77", "1042", 3, 0.5),
    ("1042", "2077", 3, 60),
    ("A1", "ONE-DAY", 5, 40),
    ("A2", "ONE-DAY", 5, 1),
    ("B1", "UNDATED", 5, 40),
    ("B2", "UNDATED", None, 1),
    ("C1", "BOOKED", 5, 40),
    ("C2", "BOOKED", -200, 1),
    ("D1", "LATER", 20, 40),
    ("D2", "LATER", 5, 1),
    ("E1", "00451", 5, ">100"),
    ("F1", "UNSCORED", 5, 9000),
    *((f"W{n}", f"WAITING-{n}", n % 20, 1 + n / 20) for n in range(220)),
]


@pytest.fixture(scope="session")
def clinic(built_once):
    """Biopsies with awkward patients waiting, and markup in a site's name. The model was
    provisional in the first release, and is promoted in the second."""

    def build(folder):
        made = create_workspace(folder)
        for study in made.studies.iterdir():
            if study.stem == STUDY:
                text = study.read_text("utf-8").replace("bootstrap: 1000", "bootstrap: 0")
                study.write_text(text, "utf-8")
            else:
                study.unlink()
        file = folder / "biopsies.csv"
        synth.write("prostate_biopsies", rows=1500, seed=1, out=file)
        rows = list(csv.DictReader(file.read_text("utf-8").splitlines()))
        for row in rows:
            row["site"] = SITE if "North" in row["site"] else row["site"]
        for record, patient, days, psa in PLANTED:
            day = None if days is None else AS_OF - timedelta(days)
            site = "Annexe" if record.startswith("W") else SITE
            about = {"record_id": record, "patient_id": patient, "site": site, "exam_date": day}
            rows.append(about | {"age_years": 70, "psa_ng_ml": psa})
        with file.open("w", newline="", encoding="utf-8") as out:
            writer = csv.DictWriter(out, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        ingest(made, "prostate_biopsies", file)
        assert not refresh(made, as_of=AS_OF).problems
        with made.writing():
            promote(made, STUDY)
            publish_current(made)

    return built_once("clinic", build)
