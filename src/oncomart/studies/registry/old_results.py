"""Filling in the columns that results stored in format 1 lack."""

from oncomart import database
from oncomart.tables import read_parquet
from oncomart.workspace import Workspace

_MESSAGE_LESS_DETAIL = r"""case kind
    when 'assumption' then regexp_replace(message, '^.*? does not record', 'A file does not record')
    when 'no_design' then regexp_replace(message, '^[\d,]+ rows', 'Some rows')
    else message end"""
_COHORT = r"' The cohort has ([\d,]+) and ([\d,]+)\.$'"


def _count(column: str, pattern: str, group: int = 1) -> str:
    return f"try_cast(replace(regexp_extract({column}, {pattern}, {group}), ',', '') as bigint)"


_ADDED = {
    "notes": {
        "summary": _MESSAGE_LESS_DETAIL,
        "n": _count("if(kind = 'no_design', message, null)", r"'^([\d,]+) rows'"),
        "file": "if(kind = 'assumption', split_part(message, ' does not record', 1), null)",
    },
    "checks": {
        "summary": f"regexp_replace(message, {_COHORT}, '')",
        "n": _count("message", _COHORT),
        "events": _count("message", _COHORT, 2),
    },
    "challenges": {"summary": r"regexp_replace(verdict, ' on [\d,]+ new', ' on new')"},
    "models": {
        "recalibrates": "if(kind = 'recalibrated', split_part(model, '_recalibrated_', 1), null)",
        "nomogram_link": "if(nomogram_scale is null, null, 'logit')",
    },
    "studies": {
        "threshold_measure": "nullif(regexp_extract(threshold_policy, '^s[a-z]+'), '')",
        "threshold_target": "try_cast(regexp_extract(threshold_policy, '^s.* (.+)%$', 1) as double)"
        " / 100",
    },
}


def complete_old_results(workspace: Workspace) -> None:
    """Only adds columns: no stored value changes."""
    with database.connect(workspace) as connection:
        for table, added in _ADDED.items():
            for path in sorted(workspace.versions.glob(f"*/*/{table}.parquet")):
                stored = f"from {read_parquet([path])}"
                if not added.keys() & database.columns_of(connection, stored).keys():
                    more = ", ".join(f"{sql} as {name}" for name, sql in added.items())
                    database.write_parquet(connection, f"select *, {more} {stored}", path)
