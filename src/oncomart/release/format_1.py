"""Reading a release of format 1. A manifest never changes, so it is completed in memory."""

from oncomart.monitoring.monitoring_tables import MONITORING_TABLES
from oncomart.release.catalogue import Manifest
from oncomart.scoring.scoring_stage import scoring_definitions
from oncomart.studies.results.result_tables import TABLES
from oncomart.tables import Table
from oncomart.workspace import Workspace


def completed(workspace: Workspace, old: Manifest) -> Manifest:
    """Tables that were added since are empty, and columns null. Format 1 stored no definitions,
    so the workspace's stand in."""
    columns = {name: schema.columns for name, schema in MONITORING_TABLES.items()} | {
        f"{schema}.{name}": own.columns
        for schema in ("results", "live_results")
        for name, own in TABLES.items()
    }
    tables = old.tables | {
        name: old.tables.get(name, Table()).model_copy(update={"columns": own})
        for name, own in columns.items()
    }
    studies = {name: study.stored() for name, study in scoring_definitions(workspace).items()}
    return old.model_copy(update={"tables": tables, "studies": studies})
