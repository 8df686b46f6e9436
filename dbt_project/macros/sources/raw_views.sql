{#
    For each contract, a view of every loaded row, and one of the keys that are not records: those
    of outcomes that wait for theirs, and those that a complete file removed. A pack leaves out rows
    that later files repeat unchanged, so it serves only where a refresh wants nothing but records.
#}
{% macro create_raw_views() %}
    {% if execute and target.type == 'duckdb' %}
        {% set packed, plan = oncomart.read_state('accepted.json'), oncomart.refresh_plan() %}
        {% for name, contract in oncomart.contracts().items() %}
            {% set in_full = name in packed.thinned and name not in plan.records_only %}
            {% set batches = (oncomart.read_state('accepted_batches.json') if in_full else packed).batches %}
            create schema if not exists {{ adapter.quote(contract.schema) }};
            create or replace view {{ contract.relation_name }} as
            {{ oncomart.raw_rows(contract, batches | selectattr('source', 'eq', name) | list) }};
        {% endfor %}
        {% for name, path in packed.get('absent', {}).items() %}
            create or replace view raw._absent_{{ name }} as
            from read_parquet({{ oncomart.project_file('../' ~ path) }});
        {% endfor %}
    {% endif %}
{% endmacro %}


{#
    A row is null in the columns that its file lacked. Beside intake's `_batch_id` and `_line`, it
    has its batch's `_sequence`, the number of its file's `_layout` and a unique `_row`.
#}
{% macro raw_rows(contract, batches) %}
    {%- set layouts, files = oncomart.layouts_of(batches), {} %}
    {%- for batch in batches %}
        {%- for path in ([batch.pack] if batch.pack else batch.parts) %}
            {%- do files.setdefault(path, dict(batch, layout=layouts.index(batch.columns | sort))) %}
        {%- endfor %}
    {%- endfor %}
    select
        {%- for name, column in contract.columns.items() %}
        {%- set value = adapter.quote(name) if name in layouts | sum(start=[]) else 'null' %}
        {%- if 'int' in column.data_type and 'double' in batches | map(attribute='types.' ~ name) %}
        {%- set value = "if(" ~ value ~ " % 1 <> 0, error('" ~ name ~ " has fractions'), " ~ value ~ ")" %}
        {%- endif %}
        cast({{ value }} as {{ column.data_type }}) as {{ adapter.quote(name) }},
        {%- endfor %}
        {%- if files %}
        _batch_id,
        _line,
        coalesce(
            {{ '_sequence,' if batches | selectattr('pack') | list }}
            {{ files.values() | map(attribute='sequence') | list }}[file_index::bigint + 1]::bigint
        ) as _sequence,
        {{ files.values() | map(attribute='layout') | list }}[file_index::bigint + 1] as _layout,
        (file_index::bigint << 36) + file_row_number as _row
    from read_parquet(
        [{% for path in files %}{{ oncomart.project_file('../' ~ path) }}, {% endfor %}],
        union_by_name = true, hive_partitioning = false
    )
        {%- else %}
        '' as _batch_id, 0::bigint as _line, 0::bigint as _sequence, 0 as _layout, 0::bigint as _row
    limit 0
        {%- endif %}
{% endmacro %}
