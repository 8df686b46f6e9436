"""Reading a release of format 1. A manifest never changes, so it is completed in memory."""

from oncomart.intake.quality.quality_tables import QUALITY_TABLES
from oncomart.monitoring.monitoring_tables import MONITORING_TABLES
from oncomart.release.catalogue import Manifest
from oncomart.scoring.score_tables import CURRENT, FIRST
from oncomart.scoring.scoring_stage import scoring_definitions
from oncomart.scoring.worklists import WORKLIST
from oncomart.studies.results.result_tables import TABLES
from oncomart.tables import Table
from oncomart.workspace import Workspace


def completed(workspace: Workspace, old: Manifest) -> Manifest:
    """Tables that were added since are empty, and columns null. Format 1 stored no definitions,
    so the workspace's stand in."""
    schemas = {
        **MONITORING_TABLES,
        **{f"quality.{name}": schema for name, schema in QUALITY_TABLES.items()},
        **{f"{of}.{name}": TABLES[name] for of in ("results", "live_results") for name in TABLES},
        **{"scores.current": CURRENT, "scores.first": FIRST, "scores.worklist": WORKLIST},
    }
    tables = old.tables | {
        name: old.tables.get(name, Table()).model_copy(update={"columns": schema.columns})
        for name, schema in schemas.items()
    }
    studies = {name: study.stored() for name, study in scoring_definitions(workspace).items()}
    return old.model_copy(update={"tables": tables, "studies": studies})
