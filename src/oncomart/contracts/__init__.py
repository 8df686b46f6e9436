"""Source contracts, read from the dbt project's source YAML."""
