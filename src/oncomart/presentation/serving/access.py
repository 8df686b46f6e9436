"""Who may see what, and which OpenID Connect provider says who a reader is."""

import ipaddress
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from oncomart.errors import InputError
from oncomart.workspace import Roles

Role = Literal["lead", "clinician"]

SIGN_IN, SIGN_OUT = "auth/login", "auth/logout"
PROBLEM_COOKIE = "oncomart_problem"  # carries a failure to the page that offers another try
# The provider does not tell us when a reader leaves a group, so we ask again after this long.
SIGN_IN_HOURS = 12
LOOPBACK_ONLY = (
    "Without sign-in the dashboard serves this machine only. Start it on 127.0.0.1, or add an "
    "[auth] section to .streamlit/secrets.toml in the workspace and name roles in oncomart.yml."
)
_REQUIRED = ("redirect_uri", "client_id", "client_secret", "server_metadata_url")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Reader:
    name: str
    role: Role


@dataclass(frozen=True)
class NoEntry:
    text: str
    remedy: Literal["Sign in", "Sign out"] | None = None
    tone: Literal["stop", "plain"] = "stop"


def read_provider(root: Path) -> dict[str, Any] | None:
    """The `[auth]` section of a workspace's secrets. None if it has no sign-in."""
    path = root / ".streamlit" / "secrets.toml"
    if not path.is_file():
        return None
    try:
        auth = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("auth")
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if auth is None:
        return None
    for name in _REQUIRED:
        if not (isinstance(auth, dict) and isinstance(auth.get(name), str)):
            raise InputError(f"{path}: [auth] needs {name}, in quotes.")
    if not auth["redirect_uri"].endswith("/oauth2callback"):
        raise InputError(f"{path}: redirect_uri must end in /oauth2callback.")
    return auth


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_local(address: str | None, headers: Mapping[str, str]) -> bool:
    """False if the server listens beyond this machine, or the request came through a proxy or
    under another host's name."""
    given = {name.lower(): value for name, value in headers.items()}
    host = urlsplit(f"//{given.get('host', 'localhost')}").hostname
    return is_loopback(address) and is_loopback(host) and given.keys().isdisjoint(_PROXY_HEADERS)


def is_recent(claims: Mapping[str, Any], now: float) -> bool:
    return now - float(claims.get("iat", 0)) < SIGN_IN_HOURS * 3600


def signed_in_reader(claims: Mapping[str, Any], roles: Roles) -> Reader | None:
    """An entry with an @ names an e-mail address, and any other names a group."""
    email = str(claims.get("email") or "")
    is_verified = str(claims.get("email_verified", True)).lower() == "true"
    groups = claims.get(roles.groups_claim) or []
    groups = [groups] if isinstance(groups, str) else groups

    def is_named(entry: str) -> bool:
        return is_verified and entry.lower() == email.lower() if "@" in entry else entry in groups

    name = email if email and is_verified else str(claims.get("sub"))
    if any(map(is_named, roles.clinician)):
        return Reader(name, "clinician")
    return Reader(name, "lead") if any(map(is_named, roles.lead)) else None
