{#
    One row for each key of a raw source, with `source_batch_id` and `source_line`:

        {{ oncomart.current_records('prostate_biopsies') }}

    A later row replaces an earlier one's values in the columns that its file has. `given` adds
    booleans that say whether any file gave the record one of some columns: {'has_dx': ['dx1']}.
#}
{% macro current_records(name, given={}) %}
    {{ return(adapter.dispatch('current_records', 'oncomart')(name, given)) }}
{% endmacro %}


{% macro default__current_records(name, given) %}
    {% set relation = source('raw', name) %}
    {% if execute %}
        {% set contract = oncomart.contracts()[name] %}
        {% set layouts = oncomart.layouts_of(contract, oncomart.accepted_batches()) %}
        with raw_rows as not materialized (select * from {{ relation }}),
        {{ oncomart.resolve_repeats(contract, layouts, given) }}
    {% endif %}
{% endmacro %}


{#
    `staged`, or, while oncomart appends to this mart, only the records that new batches touch.
    A mart that uses it must say so with `meta.appends`, and make one row from each record alone.
#}
{% macro records_to_build(staged, name, given={}) %}
    {% set append = oncomart.appending() %}
    {% if not append %}
        select * from {{ staged }}
    {% else %}
        {% set contract = oncomart.contracts()[name] %}
        {% set layouts = oncomart.layouts_of(contract, oncomart.accepted_batches()) %}
        {% set after = append.after_sequence %}
        {% set old, new = [], [] %}
        {% for layout in layouts %}
            {% set parts = layout.parts | selectattr('sequence', 'gt', after) | list %}
            {% do new.append(dict(layout, parts=parts)) if parts %}
        {% endfor %}
        {# An old row matters only if it may hold a column that a new row lacks. #}
        {% for layout in layouts %}
            {% set parts = layout.parts | selectattr('sequence', 'le', after) | list %}
            {% for later in new if layout.columns | reject('in', later.columns) | list %}
                {% do old.append(dict(layout, parts=parts)) if parts and loop.first %}
            {% endfor %}
        {% endfor %}
        with new_rows as ({{ oncomart.raw_rows(contract, new) }}),
        raw_rows as materialized (
            select * from new_rows
            union all
            select * from ({{ oncomart.raw_rows(contract, old) }}) as old_rows
            semi join new_rows on
            {%- for column in oncomart.key_of(contract) %}
                {{ 'and' if not loop.first }} old_rows.{{ column }} is not distinct from new_rows.{{ column }}
            {%- endfor %}
        ),
        {{ oncomart.resolve_repeats(contract, layouts, given) }}
    {% endif %}
{% endmacro %}


{% macro key_of(contract) %}
    {% set quoted = [] %}
    {% for column in oncomart.meta_of(contract).get('key', ['record_id']) %}
        {% do quoted.append(adapter.quote(column)) %}
    {% endfor %}
    {{ return(quoted) }}
{% endmacro %}


{#
    The rest of a query that begins with a CTE named raw_rows. Only keys are grouped and sorted:
    the wide rows stream past a list of the replaced ones. Columns that some files lack are then
    filled in from the latest row that had them, with one join for each such group of columns.
#}
{% macro resolve_repeats(contract, layouts, given) %}
    {%- set key = oncomart.key_of(contract) | join(', ') %}
    {%- set groups, group_of = {}, {} %}
    {%- set holders = oncomart.layouts_holding(contract, layouts, given) %}
    {%- for name, numbers in holders.items() if 0 < numbers | length < layouts | length %}
        {%- set group = groups.setdefault(
            numbers | join(', '), {'alias': 'earlier_' ~ groups | length, 'columns': []}
        ) %}
        {%- do group.columns.append(name) %}
        {%- do group_of.update({name: group.alias}) %}
    {%- endfor %}

    repeats as (
        select
            _row,
            first_value(_row) over (
                partition by {{ key }} order by {{ oncomart.latest_first(contract) }}
            ) as latest_row
            {%- for numbers, group in groups.items() %},
            first_value(case when _layout in ({{ numbers }}) then _row end) over (
                partition by {{ key }}
                order by _layout in ({{ numbers }}) desc, {{ oncomart.latest_first(contract) }}
            ) as {{ group.alias }}_row
            {%- endfor %}
        from raw_rows
        where {{ oncomart.may_repeat(key, 'raw_rows') }}
    )

    {%- for group in groups.values() %},

    {{ group.alias }} as (
        select
            repeats.latest_row
            {%- for name in group.columns if name not in given %},
            raw_rows.{{ adapter.quote(name) }}
            {%- endfor %}
        from raw_rows
        inner join repeats on raw_rows._row = repeats._row
        where repeats._row = repeats.{{ group.alias }}_row and repeats._row <> repeats.latest_row
    )
    {%- endfor %}

    select
        {%- for name in contract.columns %}
        {%- set column = adapter.quote(name) %}
        {% if name in group_of -%}
        coalesce(latest.{{ column }}, {{ group_of[name] }}.{{ column }}) as {{ column }},
        {%- else -%}
        latest.{{ column }},
        {%- endif %}
        {%- endfor %}
        {%- for name in given %}
        {% if name in group_of -%}
        latest._layout in ({{ holders[name] | join(', ') }})
            or {{ group_of[name] }}.latest_row is not null as {{ name }},
        {%- else -%}
        {{ 'true' if holders[name] else 'false' }} as {{ name }},
        {%- endif %}
        {%- endfor %}
        latest._batch_id as source_batch_id,
        latest._line as source_line
    from raw_rows as latest
    anti join (select _row from repeats where _row <> latest_row) as replaced
        on latest._row = replaced._row
    {%- for group in groups.values() %}
    left join {{ group.alias }} on latest._row = {{ group.alias }}.latest_row
    {%- endfor %}
    {#- Outcomes that wait for their record, and records that a complete file removed. #}
    {%- set absent = oncomart.read_state('accepted.json').get('absent', {}).get(contract.name) %}
    {%- if absent %}
    anti join read_parquet({{ oncomart.project_file('../' ~ absent) }}) as absent on
        {%- for column in oncomart.key_of(contract) %}
        {{ 'and' if not loop.first }} latest.{{ column }} is not distinct from absent.{{ column }}
        {%- endfor %}
    {%- endif %}
{% endmacro %}


{# Of two results of one day in one file, with no id to make one a correction, neither is later. #}
{% macro latest_first(contract) -%}
    {%- set meta = oncomart.meta_of(contract) -%}
    _sequence desc,
    {%- if meta.get('keep_highest') %}
    case when true
        {%- for name in meta.get('key', []) if not oncomart.meta_of(contract.columns[name]).get('required') %}
        and {{ adapter.quote(name) }} is null
        {%- endfor %}
        then {{ adapter.quote(meta.keep_highest) }}
    end desc nulls last,
    {%- endif %}
    _line desc, _row desc
{%- endmacro %}


{# For each column, the numbers of the layouts that have it. A qualifier goes with its value. #}
{% macro layouts_holding(contract, layouts, given) %}
    {% set any_of = dict(given) %}
    {% for name, column in contract.columns.items() %}
        {% set meta = column.config.meta if column.config and column.config.meta else column.meta %}
        {% do any_of.update({name: [name, meta.get('qualifier_of'), meta.get('date_flag_of')]}) %}
    {% endfor %}
    {% set holders = {} %}
    {% for name, columns in any_of.items() %}
        {% set numbers = [] %}
        {% for layout in layouts if columns | select('in', layout.columns) | list %}
            {% do numbers.append(layout.number) %}
        {% endfor %}
        {% do holders.update({name: numbers}) %}
    {% endfor %}
    {{ return(holders) }}
{% endmacro %}


{# True for each row whose key repeats, and for the odd other one: hashes are cheap to sort. #}
{% macro may_repeat(key, relation) -%}
    hash({{ key }}) in (
        {%- if target.type == 'spark' %}
        select hash({{ key }}) from {{ relation }} group by 1 having count(*) > 1
        {%- else %}
        select digest from (select hash({{ key }}) as digest from {{ relation }}) as digests
        qualify digest = lag(digest) over (order by digest)
        {%- endif %}
    )
{%- endmacro %}
