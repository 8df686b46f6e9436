"""Where the shipped dbt project, studies, equations and dashboard are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout keeps them beside `src`.
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]

DBT_PROJECT = _ROOT / "dbt_project"
STUDIES = _ROOT / "models_ml" / "studies"
PUBLISHED = _ROOT / "models_ml" / "published"
DASHBOARDS = _ROOT / "dashboards"


def equation_files(own_folder: Path | None = None) -> dict[str, Path]:
    """The shipped equations by name, and a workspace's own and imported ones."""
    folders = [PUBLISHED, *([own_folder] if own_folder else [])]
    files = (sorted([*each.glob("*.y*ml"), *each.glob("*.onnx")]) for each in folders)
    return {path.stem: path for paths in files for path in paths}
