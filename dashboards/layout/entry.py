"""Letting a reader in, and keeping their tab in step with their access and the current release."""

import gc
from contextlib import suppress

import streamlit as st

from oncomart.errors import OncomartError
from oncomart.presentation.serving.access import NoEntry, Reader
from oncomart.presentation.serving.door import served_door
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import current_release_id, open_release
from oncomart.workspace import Workspace

_CHECK_SECONDS = 5


def enter() -> tuple[Reader | NoEntry, Snapshot | None]:
    reader, state = _admit(), st.session_state
    if state.setdefault("reader", reader) != reader:
        state.clear()  # the next person at this tab finds no patient open
        state["reader"] = reader
    snapshot = _open_snapshot(served_door().workspace) if isinstance(reader, Reader) else None
    release = snapshot.release.id if snapshot else None
    if state.get("release", "") != release:
        state.update(release=release, offers={})
    _follow(reader, release)
    return reader, snapshot


def _admit() -> Reader | NoEntry:
    return served_door().admit(st.context.headers, st.context.cookies)


def _open_snapshot(workspace: Workspace) -> Snapshot | None:
    if (release := current_release_id(workspace)) is None:
        _snapshot.clear()
        return None
    return _snapshot(workspace, release, f"{workspace.root} {workspace.settings}")


@st.cache_resource(max_entries=1, show_spinner=False)
def _snapshot(_workspace: Workspace, release: str, settings: str) -> Snapshot:
    """The last two arguments are the cache's key. One entry, as it keeps a release on disk."""
    gc.collect()  # lets go of the releases before the last
    return Snapshot(open_release(_workspace))


@st.fragment(run_every=_CHECK_SECONDS)
def _follow(reader: Reader | NoEntry, release: str | None) -> None:
    same = _admit() == reader
    if same and isinstance(reader, Reader):
        with suppress(OncomartError):  # the next click shows the message
            same = current_release_id(served_door().workspace) == release
    if not same:
        st.rerun(scope="app")
