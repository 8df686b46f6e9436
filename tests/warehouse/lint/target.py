"""The dbt target that the models are linted for."""

type = "duckdb"
