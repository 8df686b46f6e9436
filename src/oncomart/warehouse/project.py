"""A workspace's dbt project: the analyst's own files around a copy of the shipped package."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from oncomart import assets
from oncomart.documents import read_yaml
from oncomart.errors import InputError
from oncomart.files import fingerprint, write_bytes

PACKAGE = "oncomart"
VENDORED = Path("dbt_packages") / PACKAGE
# What dbt writes into a project's folder. The last two can hold patient data.
DBT_OUTPUT = (".user.yml", "target", "logs", "warehouse.duckdb")

_PROJECT_FILE = """\
# Your models go in models/ and your seeds in seeds/. The shipped ones are in
# dbt_packages/oncomart, which oncomart overwrites. To change a shipped seed, copy it into seeds/.
name: workspace
profile: oncomart

flags:
  send_anonymous_usage_stats: false
  skip_nodes_if_on_run_start_fails: true
  partial_parse: false  # it would miss a new seed that replaces a shipped one
  require_ref_searches_node_package_before_root: false  # lets such a seed replace it

dispatch:
  - macro_namespace: dbt
    search_order: [workspace, oncomart, dbt]

seeds:
  +full_refresh: true

# vars:
#   fit_cutoff_ng_ml: 100
"""


def create_project(folder: Path) -> None:
    """Write a workspace's `dbt_project` folder. The analyst's files that exist are kept."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("models", "seeds"):
        (folder / name).mkdir(exist_ok=True)
    starters = {
        "dbt_project.yml": _PROJECT_FILE.encode(),
        "profiles.yml": (assets.DBT_PROJECT / "profiles.yml").read_bytes(),
    }
    for name, content in starters.items():
        if not (folder / name).exists():
            write_bytes(folder / name, content)
    vendor_shipped_package(folder)


def vendor_shipped_package(folder: Path) -> None:
    """Make the project's copy equal to the shipped package. An interrupted copy is finished."""
    shipped, vendored = _read_files(assets.DBT_PROJECT), _read_files(folder / VENDORED)
    for name in vendored.keys() - shipped.keys():
        (folder / VENDORED / name).unlink()
    for name, content in shipped.items():
        if vendored.get(name) != content:
            write_bytes(folder / VENDORED / name, content)


def profile_for(folder: Path, target: str) -> dict[str, Any]:
    """The shipped output `target`, under the analyst's default one and theirs of that name."""
    merged = read_yaml(assets.DBT_PROJECT / "profiles.yml")[PACKAGE]["outputs"][target]
    # A mart's inputs are swapped while it is built, so nothing may run beside it.
    fixed = {"threads": 1} | {name: merged[name] for name in ("type", "path") if name in merged}
    name, path = read_yaml(folder / "dbt_project.yml").get("profile"), folder / "profiles.yml"
    try:
        own = read_yaml(path)[name] if path.exists() else {"outputs": {}}
        outputs = own["outputs"]
        for output in (outputs.get(own.get("target"), outputs.get("local")), outputs.get(target)):
            for option, value in (
                output.items() if output and output["type"] == fixed["type"] else ()
            ):
                merged[option] = merged.get(option, {}) | value if type(value) is dict else value
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            f"{path}: expected a profile {name}, with `outputs` that have a `type`"
        ) from None
    merged.pop("database", None)  # named after the file, which a refresh does not open
    return dict(merged | fixed)


def project_digest(folder: Path) -> str:
    """Changes when any file that dbt reads does, or a variable that a model may ask for."""
    files = _read_files(folder)
    jinja = (text for name, text in files.items() if not name.endswith((".csv", "profiles.yml")))
    hashes = {name: hashlib.sha256(text).hexdigest() for name, text in files.items()}
    return fingerprint(hashes, environment_of(b"".join(jinja).decode(errors="replace")))


def environment_of(jinja: str) -> dict[str, str | None]:
    return {name: os.environ.get(name) for name in re.findall(r"env_var\(\W+(\w+)", jinja)}


def overridden_names(folder: Path) -> list[str]:
    """The shipped seeds and models whose names the analyst's own files also have."""
    names: dict[bool, set[str]] = {True: set(), False: set()}
    for path in map(Path, _read_files(folder)):
        names[path.is_relative_to(VENDORED)].add(path.stem)
    return sorted(names[True] & names[False] - {"dbt_project", "profiles"})


def dbt_output(folder: Path) -> list[Path]:
    return [entry for entry in folder.glob("*") if _is_output(entry)]


def _is_output(entry: Path) -> bool:
    return entry.name in DBT_OUTPUT or entry.name.startswith("warehouse.duckdb.")


def _read_files(folder: Path) -> dict[str, bytes]:
    files = {}
    for entry in folder.glob("*"):
        if not _is_output(entry) and not entry.name.startswith("."):
            for path in entry.rglob("*") if entry.is_dir() else [entry]:
                if path.is_file():
                    files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files
