"""The OpenID Connect provider that a workspace names."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oncomart.errors import InputError

_REQUIRED = ("redirect_uri", "client_id", "client_secret", "server_metadata_url")


@dataclass(frozen=True)
class Provider:
    redirect_uri: str
    client_id: str
    client_secret: str = field(repr=False)
    server_metadata_url: str
    client_kwargs: Mapping[str, str] = field(default_factory=dict)


def read_provider(root: Path) -> Provider | None:
    """None if the workspace has no sign-in."""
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
    return Provider(**{name: auth[name] for name in (*_REQUIRED, "client_kwargs") if name in auth})
