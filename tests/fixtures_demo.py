"""Workspaces that are built once for a whole test run. Read them, or copy them to change them."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from oncomart.workspace import Workspace


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """Call `build(folder)` once for each name, however many xdist workers ask."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    if kept := os.environ.get("ONCOMART_KEEP_WORKSPACES"):  # to reuse them between runs
        shared = Path(kept)

    def get(name, build):
        folder, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                build(folder)
                done.touch()
        return Workspace.open(folder)

    return get


@pytest.fixture(scope="session")
def demo_workspace(built_once, oncomart):
    """What `oncomart demo --no-serve` makes."""
    return built_once("demo", lambda folder: oncomart("demo", folder, "--no-serve"))


@pytest.fixture(scope="session")
def biopsy_workspace(built_once):
    """1,500 synthetic biopsies and only the study `prostate_biopsy`, promoted, as of the demo's
    date. It is not marked synthetic, so a copy takes any file."""

    def build(folder):
        from oncomart import synth
        from oncomart.intake.ingest import ingest
        from oncomart.operations.create import create_workspace
        from oncomart.operations.demo import AS_OF
        from oncomart.operations.refresh import refresh
        from oncomart.studies.registry.model_versions import promote

        workspace = create_workspace(folder)
        for study in workspace.studies.iterdir():
            if study.stem != "prostate_biopsy":
                study.unlink()
        file = folder / "biopsies.csv"
        synth.write("prostate_biopsies", rows=1500, seed=1, out=file)
        ingest(workspace, "prostate_biopsies", file)
        assert not refresh(workspace, as_of=AS_OF, stages=["train"]).problems
        with workspace.writing():
            promote(workspace, "prostate_biopsy")
        assert not refresh(workspace, as_of=AS_OF).problems

    return built_once("biopsies", build)


@pytest.fixture
def copy_workspace(tmp_path):
    def copy(workspace, name="copy"):
        return Workspace.open(shutil.copytree(workspace.root, tmp_path / name))

    return copy
