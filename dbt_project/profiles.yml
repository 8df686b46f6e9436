oncomart:
  target: local
  outputs:
    # Plain `dbt build`.
    local:
      type: duckdb
      path: warehouse.duckdb
      schema: marts
      threads: 1
      config_options: &options
        autoinstall_known_extensions: false
        autoload_known_extensions: false
        preserve_insertion_order: false
        memory_limit: "{{ env_var('ONCOMART_DBT_MEMORY_LIMIT', '1000MB') }}"

    # What oncomart runs, with any other settings of the default target, such as `attach`. It works
    # in memory and keeps marts as Parquet, so it holds no lock and leaves no database to repair.
    refresh:
      type: duckdb
      path: ":memory:"
      schema: marts
      threads: 1
      config_options:
        <<: *options
        temp_directory: ../data/warehouse/spill

    # What `oncomart spark` runs, on the cluster that Spark's own configuration names.
    spark:
      type: spark
      method: session
      host: localhost  # required by dbt-spark, and unused
      schema: "{{ var('lakehouse_prefix', 'oncomart') }}"
      threads: 1
