"""A contract-driven dbt and DuckDB warehouse for cancer-screening risk models."""

import os

__version__ = "0.1.0"

# Each library reads its switch once, on import, so these are set before any stage loads.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    GX_ANALYTICS_ENABLED="false",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    DO_NOT_TRACK="1",
    STREAMLIT_BROWSER_GATHER_USAGE_STATS="false",
)
