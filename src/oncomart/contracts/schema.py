"""The pandera schema of a contract, and what it says of values."""

from datetime import date

import polars as pl

from oncomart.contracts.contract import Column
from oncomart.hidden_imports import hiding

with hiding("pyspark"):  # it takes a second, and prints warnings
    import pandera.polars as pandera
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

# Outside these, a date is a placeholder or a slip.
FIRST_DATE = date(1901, 1, 1)
LAST_DATE = date(2100, 12, 31)

_TYPES = {
    "varchar": pl.String,
    "integer": pl.Int32,
    "bigint": pl.Int64,
    "double": pl.Float64,
    "boolean": pl.Boolean,
    "date": pl.Date,
}


def column_schema(column: Column) -> pandera.Column:
    """Each check's `error` is the reason that quarantine shows."""
    check = pandera.Check
    unit = f" {column.unit}" if column.unit else ""
    checks = []
    if column.min is not None:
        checks.append(check.ge(column.min, error=f"below the minimum of {column.min:.15g}{unit}"))
    if column.max is not None:
        checks.append(check.le(column.max, error=f"above the maximum of {column.max:.15g}{unit}"))
    if column.values:
        checks.append(check.isin(column.values, error=f"not one of {', '.join(column.values)}"))
    if column.pattern:
        checks.append(check.str_matches(column.pattern, error="not a well-formed code"))
    if column.data_type == "date":
        outside = f"not between {FIRST_DATE.year} and {LAST_DATE.year}"
        checks.append(check.in_range(FIRST_DATE, LAST_DATE, error=outside))
    return pandera.Column(
        _TYPES[column.data_type], checks, nullable=not column.required, name=column.name
    )


def reasons(schema: pandera.Column, values: pl.Series) -> pl.Series:
    """Why each value breaks the schema, or null. pandera's own messages would quote values."""
    found = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    if schema.nullable and not schema.checks:
        return found
    try:
        # pandera's environment variables must not switch the contract off.
        with config_context(
            validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA
        ):
            schema.validate(values.to_frame(schema.name), lazy=True)
    except SchemaErrors as failures:
        for failure in failures.schema_errors:
            if failure.check_output is None:
                raise RuntimeError(f"pandera could not check {schema.name}") from None
            reason = getattr(failure.check, "error", "empty, but required")
            failed = ~failure.check_output.lazy().collect()["check_output"].fill_null(True)
            found = found.scatter(failed.arg_true(), reason)
    return found
