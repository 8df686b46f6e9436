"""Raw batches to marts, through dbt."""
