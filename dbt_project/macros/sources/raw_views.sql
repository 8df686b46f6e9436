{# One view for each contract over its accepted batches. It is empty until something is loaded. #}
{% macro create_raw_views() %}
    {{ return(adapter.dispatch('create_raw_views', 'oncomart')()) }}
{% endmacro %}


{% macro default__create_raw_views() %}
    {% if execute %}
        {% set batches = oncomart.accepted_batches() %}
        {% for contract in oncomart.contracts().values() %}
            create schema if not exists {{ adapter.quote(contract.schema) }};
            {{ oncomart.create_raw_view(contract.name, batches) }}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro create_raw_view(name, batches) %}
    {% set contract = oncomart.contracts()[name] %}
    create or replace view {{ contract.relation_name }} as
    {{ oncomart.raw_rows(contract, oncomart.layouts_of(contract, batches)) }};
{% endmacro %}


{# A raw source's relation, wherever the engine keeps it. #}
{% macro raw(name) %}
    {{ return(adapter.dispatch('raw', 'oncomart')(name)) }}
{% endmacro %}


{% macro default__raw(name) %}
    {{ return(source('raw', name)) }}
{% endmacro %}


{#
    Every loaded row, with null in the columns that its file lacked. Beside intake's `_batch_id`
    and `_line`, a row has its batch's `_sequence`, its file's `_layout` and a unique `_row`.
#}
{% macro raw_rows(contract, layouts) %}
    {%- for layout in layouts if layout.parts %}
        {{ 'union all' if not loop.first }}
        select
            {%- for name, column in contract.columns.items() %}
            cast({{ adapter.quote(name) if name in layout.columns else 'null' }}
                as {{ column.data_type }}) as {{ adapter.quote(name) }},
            {%- endfor %}
            _batch_id,
            _line,
            {{ layout.parts | map(attribute='sequence') | list }}[file_index::bigint + 1]::bigint
                as _sequence,
            {{ layout.number }} as _layout,
            ({{ layout.parts | map(attribute='number') | list }}[file_index::bigint + 1]::bigint << 36)
                + file_row_number as _row
        from read_parquet(
            [
                {%- for part in layout.parts %}
                {{ oncomart.project_file('../' ~ part.path) }},
                {%- endfor %}
            ],
            union_by_name = true, hive_partitioning = false
        )
    {%- else %}
        select
            {%- for name, column in contract.columns.items() %}
            cast(null as {{ column.data_type }}) as {{ adapter.quote(name) }},
            {%- endfor %}
            null::varchar as _batch_id, null::bigint as _line, null::bigint as _sequence,
            null::integer as _layout, null::bigint as _row
        limit 0
    {%- endfor %}
{% endmacro %}
