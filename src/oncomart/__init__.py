"""A contract-driven dbt and DuckDB warehouse for cancer-screening risk models."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oncomart.api import OpenRelease

__version__ = "0.1.0"
WORKSPACE_VARIABLE = "ONCOMART_WORKSPACE"

# Each library reads its switch once, on import, so these are set before any stage loads.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    GX_ANALYTICS_ENABLED="false",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    DO_NOT_TRACK="1",
    STREAMLIT_BROWSER_GATHER_USAGE_STATS="false",
)


def open(folder: str | os.PathLike[str] = ".", release: str | None = None) -> "OpenRelease":
    """A workspace's current release, or a kept one by its id, to query and to predict with."""
    from oncomart.api import OpenRelease

    return OpenRelease(folder, release)
