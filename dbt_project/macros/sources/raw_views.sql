{#
    For each contract, a view of every loaded row, and one of the keys that are not records: those
    of outcomes that wait for theirs, and those that a complete file removed.
#}
{% macro create_raw_views() %}
    {% if execute and target.type == 'duckdb' %}
        {% set packed = oncomart.read_state('accepted.json') %}
        {% for name, contract in oncomart.contracts().items() %}
            {% set in_full = name in packed.thinned and oncomart.needs_every_row(contract) %}
            {% set batches = (oncomart.read_state('accepted_batches.json') if in_full else packed).batches %}
            create schema if not exists {{ adapter.quote(contract.schema) }};
            create or replace view {{ contract.relation_name }} as
            {{ oncomart.raw_rows(contract, oncomart.layouts_of(name, batches)) }};
        {% endfor %}
        {% for name, path in packed.get('absent', {}).items() %}
            create or replace view raw._absent_{{ name }} as
            from read_parquet({{ oncomart.project_file('../' ~ path) }});
        {% endfor %}
    {% endif %}
{% endmacro %}


{#
    A pack leaves out rows that later files repeat unchanged, which makes no record differ. So a
    refresh reads the packs, unless the analyst's own SQL reads the source's rows themselves.
#}
{% macro needs_every_row(contract) %}
    {% for node in graph.nodes.values()
        if node.package_name != 'oncomart' and contract.unique_id in node.depends_on.get('nodes', []) %}
        {% set macros = node.depends_on.macros %}
        {% if not macros or macros | reject('eq', 'macro.oncomart.current_records') | list
            or modules.re.search('source\\s*[(]', node.raw_code) %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(not env_var('ONCOMART_DBT_PLAN', '')) }}
{% endmacro %}


{#
    A row is null in the columns that its file lacked. Beside intake's `_batch_id` and `_line`, it
    has its batch's `_sequence`, its file's `_layout` and a unique `_row`.
#}
{% macro raw_rows(contract, layouts) %}
    {%- for layout in layouts %}
        {%- set of_part = '[file_index::bigint + 1]::bigint' %}
        {{ 'union all' if not loop.first }}
        select
            {%- for name, column in contract.columns.items() %}
            {%- set value = adapter.quote(name) if name in layout.columns else 'null' %}
            {%- if 'int' in column.data_type and 'double' in layout.parts | map(attribute='types.' ~ name) %}
            {%- set value = "if(" ~ value ~ " % 1 <> 0, error('" ~ name ~ " has fractions'), " ~ value ~ ")" %}
            {%- endif %}
            cast({{ value }} as {{ column.data_type }}) as {{ adapter.quote(name) }},
            {%- endfor %}
            _batch_id,
            _line,
            coalesce(
                {{ '_sequence,' if layout.parts | selectattr('pack') | list }}
                {{ layout.parts | map(attribute='sequence') | list }}{{ of_part }}
            ) as _sequence,
            {{ layout.number }} as _layout,
            ({{ layout.parts | map(attribute='number') | list }}{{ of_part }} << 36) + file_row_number as _row
        from read_parquet(
            [{% for part in layout.parts %}{{ oncomart.project_file('../' ~ part.path) }}, {% endfor %}],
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
