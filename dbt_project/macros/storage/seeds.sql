{# A seed is made and filled in one step. One that replaces a shipped seed takes that one's types. #}
{% macro default__create_csv_table(model, agate_table) %}
    {% set shipped = graph.nodes.get('seed.oncomart.' ~ model.name) %}
    {% set types = dict(shipped.config.column_types if shipped else {}, **model.config.column_types) %}
    {% set rows = adapter.dispatch('seed_rows', 'oncomart')(model, agate_table, types) %}
    {% call statement('_') %}create table {{ this }} as {{ rows }}{% endcall %}
    {{ return(rows) }}
{% endmacro %}


{% macro default__load_csv_rows(model, agate_table) %}{% endmacro %}


{# dbt would read the code 01882 as the number 1882. DuckDB, shown the whole file, keeps it as text. #}
{% macro duckdb__seed_rows(model, agate_table, types) %}
    {% set folder = 'dbt_packages/' ~ model.package_name ~ '/' if model.package_name != project_name %}
    from read_csv(
        {{ oncomart.project_file(folder ~ model.original_file_path) }},
        header = true, skip = 0, delim = '{{ model.config.delimiter }}', quote = '"',
        escape = '"', comment = '', nullstr = ['', 'null', 'NULL'], hive_partitioning = false,
        sample_size = -1, auto_type_candidates = ['boolean', 'bigint', 'double', 'date'],
        dateformat = '%Y-%m-%d' {%- if types %}, types = {{ types }}{% endif %}
    )
{% endmacro %}


{# dbt-spark's own loader does not escape quotes, and writes a null as the text None. #}
{% macro spark__seed_rows(model, agate_table, types) %}
    select
        {%- for name in agate_table.column_names %}
        cast(col{{ loop.index }} as {{ types.get(name, 'string') }}) as {{ adapter.quote(name) }}
        {{- ',' if not loop.last }}
        {%- endfor %}
    from values
        {%- for row in agate_table.rows %}
        ({% for cell in row -%}
            {%- if cell is none %}null
            {%- else %}'{{ cell | string | replace('\\', '\\\\') | replace("'", "\\'") }}'
            {%- endif %}{{ ', ' if not loop.last }}
        {%- endfor %}){{ ',' if not loop.last }}
        {%- endfor %}
{% endmacro %}
