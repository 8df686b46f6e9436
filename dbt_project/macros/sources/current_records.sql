{#
    One row for each key of a raw source, with `source_batch_id` and `source_line`:

        {{ oncomart.current_records('prostate_biopsies') }}

    A later row replaces an earlier one's values in the columns that its file has. `given` adds
    booleans that say whether any file gave the record one of some columns: {'has_dx': ['dx1']}.
#}
{% macro current_records(name, given={}) %}
    {{ return(adapter.dispatch('current_records', 'oncomart')(name, given)) }}
{% endmacro %}


{#
    Only keys are sorted: the wide rows stream past a list of the replaced ones. Columns that some
    files lack come from the latest row that had them, with one join for each group of such columns.
#}
{% macro default__current_records(name, given) %}
    {%- set relation = source('raw', name) %}
    {%- if not execute %}{{ return('') }}{% endif %}
    {%- set contract = oncomart.contracts()[name] %}
    {%- set key = contract.meta.get('key', ['record_id']) %}
    {%- set listed = '"' ~ key | join('", "') ~ '"' %}
    {%- set layouts = oncomart.layouts_of(oncomart.batches_of(name)) %}
    {%- set holders = oncomart.layouts_holding(contract, layouts, given) %}
    {%- set groups = holders.values() | unique | reject('in', ['', range(layouts | length) | join(', ')]) | list %}
    {%- set latest_first = oncomart.latest_first(contract, key) %}

    with raw_rows as not materialized (select * from {{ relation }}),

    repeats as (
        select
            _row,
            {%- for numbers in groups %}
            first_value(case when _layout in ({{ numbers }}) then _row end) over (
                partition by {{ listed }} order by _layout in ({{ numbers }}) desc, {{ latest_first }}
            ) as earlier_row_{{ loop.index0 }},
            {%- endfor %}
            first_value(_row) over (partition by {{ listed }} order by {{ latest_first }}) as latest_row
        from raw_rows
        where {{ oncomart.may_repeat(listed, 'raw_rows') }}
    )

    select
        {%- for column, numbers in holders.items() %}
        {%- set earlier = 'earlier_' ~ groups.index(numbers) if numbers in groups %}
        {% if column in given and earlier -%}
        latest._layout in ({{ numbers }}) or {{ earlier }}.latest_row is not null
        {%- elif column in given -%}
        {{ numbers != '' }}
        {%- elif earlier -%}
        coalesce(latest."{{ column }}", {{ earlier }}."{{ column }}")
        {%- else -%}
        latest."{{ column }}"
        {%- endif %} as "{{ column }}",
        {%- endfor %}
        latest._batch_id as source_batch_id,
        latest._line as source_line
    from raw_rows as latest
    anti join (select _row from repeats where _row <> latest_row) as replaced using (_row)
    {%- for numbers in groups %}
    left join (
        select repeats.latest_row, raw_rows.*
        from raw_rows
        inner join repeats using (_row)
        where _row = earlier_row_{{ loop.index0 }} and _row <> latest_row
    ) as earlier_{{ loop.index0 }} on latest._row = earlier_{{ loop.index0 }}.latest_row
    {%- endfor %}
    {%- if name in oncomart.read_state('accepted.json').get('absent', {}) %}
    anti join {{ contract.database }}.raw._absent_{{ name }} as absent on true
        {%- for column in key %}
        and latest."{{ column }}" is not distinct from absent."{{ column }}"
        {%- endfor %}
    {%- endif %}
{% endmacro %}


{# On Spark, `oncomart spark` has made the raw table, whose keys are unique. #}
{% macro spark__current_records(name, given) %}
    select
        * except (_batch_id, _line),
        {%- for flag, columns in given.items() %}
        {{ columns | select('in', oncomart.loaded_columns(name)) | list != [] }} as {{ flag }},
        {%- endfor %}
        _batch_id as source_batch_id,
        _line as source_line
    from {{ source('raw', name) }}
{% endmacro %}


{# Of two results of one day in one file, with no id to make one a correction, neither is later. #}
{% macro latest_first(contract, key) -%}
    {%- set highest = contract.meta.get('keep_highest') -%}
    _sequence desc,
    {%- if highest %}
    case when true
        {%- for name in key if not contract.columns[name].meta.get('required') %}
        and "{{ name }}" is null
        {%- endfor %} then "{{ highest }}"
    end desc nulls last,
    {%- endif %} _line desc, _row desc
{%- endmacro %}


{# For each column, the numbers of the layouts that have it. A qualifier goes with its value. #}
{% macro layouts_holding(contract, layouts, given) %}
    {% set holders = {} %}
    {% for name in contract.columns | list + given | list %}
        {% set meta = contract.columns.get(name, {}).meta or {} %}
        {% set any_of = given.get(name) or [name, meta.qualifier_of, meta.date_flag_of] %}
        {% set numbers = [] %}
        {% for layout in layouts if any_of | select('in', layout) | list %}
            {% do numbers.append(layouts.index(layout)) %}
        {% endfor %}
        {% do holders.update({name: numbers | join(', ')}) %}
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
