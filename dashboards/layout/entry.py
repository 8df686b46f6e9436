"""Letting a reader in, and keeping their page on the current release."""

import gc
import os
import time
from pathlib import Path
from typing import NoReturn

import streamlit as st

from layout.drawing import draw
from oncomart.cli.options import WORKSPACE_VARIABLE
from oncomart.presentation.blocks import Heading, Notice, Tone
from oncomart.presentation.serving import access
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import current_release_id, open_release
from oncomart.workspace import Workspace

_CHECK_SECONDS = 5


def open_workspace() -> Workspace:
    """Read on every run, so that a reader who is taken off `roles` is out at once."""
    return Workspace.open(Path(os.environ.get(WORKSPACE_VARIABLE, ".")))


def admit(workspace: Workspace) -> access.Reader:
    """Ends the run for anyone who may see nothing."""
    if not (st.secrets.load_if_toml_exists() and "auth" in st.secrets):
        reader = access.local_reader(st.get_option("server.address"), st.context.headers.to_dict())
        return reader or _turn_away(access.LOOPBACK_ONLY, "stop")
    claims = st.user.to_dict()
    if not (claims.get("is_logged_in") and access.is_recent(claims, time.time())):
        _turn_away("Sign in to see this dashboard.", "plain", "Sign in")
    reader = access.signed_in_reader(claims, workspace.settings.roles)
    return reader or _turn_away("Your account has no role here. Ask for one.", "stop", "Sign out")


def _turn_away(text: str, tone: Tone, button: str = "") -> NoReturn:
    draw([Heading("oncomart", 1), Notice(text, tone)])
    if button:
        st.button(button, type="primary", on_click=st.login if button == "Sign in" else st.logout)
    st.stop()


def open_snapshot(workspace: Workspace) -> Snapshot | None:
    release = current_release_id(workspace)
    if release is None:
        _snapshot.clear()
        return None
    return _snapshot(workspace, release, f"{workspace.root} {workspace.settings}")


@st.cache_resource(max_entries=1, show_spinner=False)
def _snapshot(_workspace: Workspace, release: str, settings: str) -> Snapshot:
    """The last two arguments are the cache's key. One entry, as it keeps a release on disk."""
    gc.collect()  # lets go of the releases before the last
    return Snapshot(open_release(_workspace))


@st.fragment(run_every=_CHECK_SECONDS)
def follow_releases(workspace: Workspace, shown: str | None) -> None:
    if current_release_id(workspace) != shown:
        st.rerun(scope="app")
