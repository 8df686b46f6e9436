{# dbt-spark's own loader does not escape quotes, and writes a null as the text None. #}
{% macro spark__create_csv_table(model, agate_table) %}
    {% set types = oncomart.seed_types(model) %}
    {% set sql %}
        create table {{ this }} as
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
    {% endset %}
    {% call statement('_') %}{{ sql }}{% endcall %}
    {{ return(sql) }}
{% endmacro %}


{% macro spark__load_csv_rows(model, agate_table) %}
    {{ return('') }}
{% endmacro %}
