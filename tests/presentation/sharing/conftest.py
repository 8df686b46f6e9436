import pytest

from tests.lab import PREDICTORS, Lab, cohort

WITH_UNITS = PREDICTORS | {"psa": {"bands": [4.1, 10], "unit": "ng/ml"}}


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """A hospital, and the file of its live model."""
    folder = tmp_path_factory.mktemp("origin")
    origin = Lab(folder / "north").put(cohort(900)).study(predictors=WITH_UNITS, threshold=0.2)
    origin.publish().command("models", "export", "s", "--out", folder / "model.onnx")
    return origin, folder / "model.onnx"


@pytest.fixture
def hospital(tmp_path, exported):
    """Makes another hospital, which imports that file as `north` and validates it."""

    def make(frame, mapping=None, name="south", file=exported[1], **study):
        lab = Lab(tmp_path / name).put(frame)
        lab.study(**{"predictors": WITH_UNITS, "threshold": 0.2} | study)
        options = []
        if mapping:
            (tmp_path / "mapping.yml").write_text(mapping, encoding="utf-8")
            options = ["--mapping", tmp_path / "mapping.yml"]
        lab.command("models", "import", file, "--as", "north", *options)
        return lab.publish()

    return make
