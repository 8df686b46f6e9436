"""The one check that every page and download passes, and the sessions that it rests on.

A browser holds only a random key to its session. So a session that has ended is over in every tab
and for every copy of the cookie, and a restart ends them all.
"""

import os
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import streamlit as st

from oncomart import WORKSPACE_VARIABLE
from oncomart.errors import OncomartError
from oncomart.presentation.serving import access
from oncomart.presentation.serving.access import NoEntry, Reader
from oncomart.progress import note
from oncomart.release.audit import local_account
from oncomart.workspace import Workspace

_NEEDS_LINK = (
    "Open the newest link that the dashboard printed where it was started. Each link lets one "
    "browser in, and keeps the other accounts on this machine out."
)


@dataclass
class BrowserSession:
    claims: Mapping[str, Any] = field(default_factory=dict)  # empty without sign-in
    id_token: str | None = None
    # For each open tab, what closes its connection.
    tabs: set[Callable[[], Awaitable[None]]] = field(default_factory=set)


class Door:
    def __init__(self, root: Path, provider: Mapping[str, Any] | None) -> None:
        self.root, self.provider = root, provider
        self._sessions: dict[str, BrowserSession] = {}
        self._secret = secrets.token_urlsafe()

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, and two dashboards may run side by side."""
        return f"oncomart_{st.get_option('server.port')}"

    @property
    def workspace(self) -> Workspace:
        """Opened afresh, so that a change to `roles` counts at once."""
        return Workspace.open(self.root)

    def admit(self, headers: Mapping[str, str], cookies: Mapping[str, str]) -> Reader | NoEntry:
        try:
            settings = self.workspace.settings
        except OncomartError:  # its message may quote them
            return NoEntry("The settings cannot be read. “oncomart status” says why.")
        session = self.session(cookies)
        if self.provider is None:
            if not access.is_local(st.get_option("server.address"), headers):
                return NoEntry(access.LOOPBACK_ONLY)
            if session or settings.synthetic:
                return Reader(local_account(), "clinician")
            return NoEntry(_NEEDS_LINK, tone="plain")
        if not (session and access.is_recent(session.claims, time.time())):
            if problem := cookies.get(access.PROBLEM_COOKIE):
                return NoEntry(f"Signing in failed. {unquote(problem)}", "Sign in")
            return NoEntry("Sign in to see this dashboard.", "Sign in", "plain")
        reader = access.signed_in_reader(session.claims, settings.roles)
        return reader or NoEntry("Your account has no role here. Ask for one.", "Sign out")

    def session(self, cookies: Mapping[str, str]) -> BrowserSession | None:
        return self._sessions.get(cookies.get(self.cookie, ""))

    def begin(self, session: BrowserSession) -> str:
        """Returns the cookie's value."""
        if self.provider:
            now, kept = time.time(), self._sessions.items()
            self._sessions = {k: s for k, s in kept if access.is_recent(s.claims, now)}
        key = secrets.token_urlsafe()
        self._sessions[key] = session
        return key

    async def end(self, cookies: Mapping[str, str]) -> BrowserSession | None:
        """Each tab connects again by itself, and is then judged afresh."""
        session = self._sessions.pop(cookies.get(self.cookie, ""), None)
        for close in list(session.tabs) if session else []:
            await close()
        return session

    def redeem(self, secret: str) -> bool:
        """True once for each secret, since a link that was opened stays in the browser's history
        and may show in the list of processes."""
        if self.provider or not secrets.compare_digest(secret.encode(), self._secret.encode()):
            return False
        self._secret = secrets.token_urlsafe()
        note(f"That link has now been used. For another browser: {self.link()}")
        return True

    def link(self) -> str:
        address, port = st.get_option("server.address") or "", st.get_option("server.port")
        scheme = "https" if st.get_option("server.sslCertFile") else "http"
        host = f"[{address}]" if ":" in address else address
        link = f"{scheme}://{host}:{port}{path_of('').rstrip('/')}"
        if self.provider or self.workspace.settings.synthetic:
            return link
        return f"{link}/?token={self._secret}"


def served_door() -> Door:
    """The server's routes and its pages share one."""
    return _door_of(Path(os.environ.get(WORKSPACE_VARIABLE, ".")).resolve())


@cache
def _door_of(root: Path) -> Door:
    return Door(root, access.read_provider(root))


def path_of(name: str) -> str:
    """An address on this server, which a proxy may serve under a folder."""
    return "/".join(["", *filter(None, st.get_option("server.baseUrlPath").split("/")), name])
