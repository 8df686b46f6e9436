"""Connecting to a hospital's database by its URL. No password or value reaches a message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from oncomart.errors import InputError, OncomartError

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

CONNECT_SECONDS = 30
# By SQLAlchemy's name for the engine: the default driver, the extra that installs it, and its
# name for the time that it waits to connect.
_DRIVERS = {
    "postgresql": ("psycopg", "postgresql", "connect_timeout"),
    "mysql": ("pymysql", "mysql", "connect_timeout"),
    "mariadb": ("pymysql", "mysql", "connect_timeout"),
    "mssql": ("pymssql", "sqlserver", "login_timeout"),
    "oracle": ("oracledb", "oracle", "tcp_connect_timeout"),
    "sqlite": ("pysqlite", None, "timeout"),
}
_OTHER_NAMES = {"postgres": "postgresql", "sqlserver": "mssql"}
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def is_url(text: str) -> bool:
    return bool(re.match(r"[\w+]+://", text) or _VARIABLE.fullmatch(text))


def shown(url: str) -> str:
    """The URL as it may be printed or stored. Variables stay unexpanded."""
    hidden = re.sub(r"(://[^:/@]*):.*@", r"\1:***@", url, flags=re.S)
    return re.sub(r"(?i)((?:password|passwd|pwd)(?:=|%3D))[^&]*", r"\1***", hidden)


@contextmanager
def connected(url: str, **options: Any) -> Iterator["Engine"]:
    """An engine for the block, out of which a driver's error comes as an `OncomartError`."""
    import sqlalchemy

    address = _address(url)
    backend = address.get_backend_name()
    driver, extra, timeout = _DRIVERS[backend]
    waits = address.get_driver_name() == driver and timeout not in address.query
    try:
        engine = sqlalchemy.create_engine(
            address,
            hide_parameters=True,
            poolclass=sqlalchemy.NullPool,
            connect_args={timeout: CONNECT_SECONDS} if waits else {},
            **options,
        )
    except (ImportError, sqlalchemy.exc.NoSuchModuleError):
        raise InputError(
            f"{shown(url)}: the driver {address.get_driver_name()} is not installed. "
            f"`pip install 'oncomart[{extra}]'` installs {driver}, for URLs that start {backend}://"
        ) from None
    try:
        yield engine
    except (sqlalchemy.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        cause = _cause(getattr(error, "orig", None) or error)
        if address.password:
            cause = cause.replace(address.password, "***")
        raise OncomartError(f"{shown(url)}: {cause}") from None
    finally:
        engine.dispose()


def _address(url: str) -> "URL":
    import sqlalchemy

    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise InputError(f"{shown(url)}: the environment variable {variable[1]} is not set")
        is_credential = "@" in url[variable.end() :] or "?" in url[: variable.start()]
        found = os.environ[variable[1]]
        return quote(found, safe="") if is_credential else found

    try:
        address = sqlalchemy.make_url(_VARIABLE.sub(value, url))
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            f"{shown(url)}: not a URL of the form postgresql://user:${{PASSWORD}}@host/database"
        ) from None
    if "@" in (address.host or ""):  # the rest of a password, which an error would then show
        raise InputError(f"{shown(url)}: give the password as ${{VARIABLE}}, or write its @ as %40")
    backend, _, driver = address.drivername.partition("+")
    backend = _OTHER_NAMES.get(backend, backend)
    if backend not in _DRIVERS:
        raise InputError(f"{shown(url)}: the URL must start with one of {', '.join(_DRIVERS)}")
    return address.set(drivername=f"{backend}+{driver or _DRIVERS[backend][0]}")


def _cause(error: BaseException) -> str:
    """An error about a row quotes it, and so may any line after the first."""
    if {"DataError", "IntegrityError"} & {kind.__name__ for kind in type(error).__mro__}:
        return f"the database failed on a row ({type(error).__name__})"
    words = error.args[-1] if error.args else type(error).__name__
    first_line = str(words).strip().partition("\n")[0]
    return re.sub(r"(?i)(value:? ?)['\"].*['\"]", r"\1'...'", first_line)
