{# A seed's declared column types. One that replaces a shipped seed takes that one's. #}
{% macro seed_types(model) %}
    {% set shipped = graph.nodes.get('seed.oncomart.' ~ model.name) %}
    {% set declared = dict(shipped.config.column_types if shipped else {}) %}
    {% do declared.update(model.config.column_types) %}
    {{ return(declared) }}
{% endmacro %}


{#
    dbt would read the code 01882 in a seed as the number 1882. DuckDB, shown the whole file, keeps
    such a column as text.
#}
{% macro duckdb__create_csv_table(model, agate_table) %}
    {% set declared = oncomart.seed_types(model) %}
    {% set folder = '' if model.package_name == project_name
        else 'dbt_packages/' ~ model.package_name ~ '/' %}
    {% set sql %}
        create table {{ this }} as
        from read_csv(
            {{ oncomart.project_file(folder ~ model.original_file_path) }},
            header = true, skip = 0, delim = '{{ model.config.delimiter }}', quote = '"',
            escape = '"', comment = '', nullstr = ['', 'null', 'NULL'], hive_partitioning = false,
            sample_size = -1, auto_type_candidates = ['boolean', 'bigint', 'double', 'date'],
            dateformat = '%Y-%m-%d' {%- if declared %}, types = {{ declared }}{% endif %}
        )
    {% endset %}
    {% call statement('_') %}{{ sql }}{% endcall %}
    {{ return(sql) }}
{% endmacro %}


{% macro duckdb__load_csv_rows(model, agate_table) %}
    {{ return('') }}
{% endmacro %}
