name: oncomart
profile: oncomart
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false
  skip_nodes_if_on_run_start_fails: true

on-run-start:
  - "{{ oncomart.create_raw_views() }} {{ oncomart.refresh_plan().start | join }}"
on-run-end:
  - "{{ oncomart.refresh_plan().end | join }}"

models:
  oncomart:
    staging:
      +schema: staging
      +materialized: view
    intermediate:
      +schema: intermediate
      +materialized: view
    marts:
      +schema: marts
      +materialized: "{{ 'mart' if target.type == 'duckdb' else 'table' }}"
      +contract: {enforced: true}

seeds:
  oncomart:
    +schema: reference
    +full_refresh: true
