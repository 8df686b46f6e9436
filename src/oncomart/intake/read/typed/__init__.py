"""Files whose cells have types: Parquet, SAS, SPSS and Stata."""
