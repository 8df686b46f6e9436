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
    """The shipped equations by name, and those in a workspace's own folder."""
    folders = [PUBLISHED, *([own_folder] if own_folder else [])]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.y*ml"))}
