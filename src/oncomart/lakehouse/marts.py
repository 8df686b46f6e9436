"""Building the discharge marts through dbt-spark, in this process and so in its Spark session."""

import json
from typing import Any

from oncomart.lakehouse.connection import Lakehouse
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.project import vendor_shipped_package
from oncomart.warehouse.runner import Runner
from oncomart.workspace import Workspace

MART, CODE_QUALITY = "discharge_risk_factors", "discharge_code_quality"


def build_marts(workspace: Workspace, lakehouse: Lakehouse, columns: list[str]) -> tuple[str, ...]:
    """Build and test the marts from a raw table that has `columns`, and return the mart's key."""
    vendor_shipped_package(workspace.dbt_project)
    settings: dict[str, Any] = {"lakehouse_prefix": lakehouse.prefix, "lakehouse_columns": columns}
    dbt = Dbt(workspace, Runner().invoke, "spark", f"--vars={json.dumps(settings)}")
    ansi = lakehouse.spark.conf.get("spark.sql.ansi.enabled")
    try:
        dbt.build(
            "--select",
            f"+{CODE_QUALITY}",
            "--indirect-selection=cautious",
            "--exclude-resource-type=unit_test",
        )
    finally:
        # dbt-spark turns it off, after which a failed cast would be a silent null.
        lakehouse.spark.conf.set("spark.sql.ansi.enabled", str(ansi))
    [mart] = [node for node in dbt.nodes.values() if (node.kind, node.name) == ("model", MART)]
    return tuple(mart.meta.get("key", ()))
