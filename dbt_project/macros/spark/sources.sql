{#
    On Spark, `oncomart spark` makes the raw table: one checked table with unique keys, which
    stands for a single batch. The variable lakehouse_columns names the columns that it was given.
#}
{% macro spark__accepted_batches() %}
    {% set columns = var('lakehouse_columns', oncomart.diagnosis_columns()) %}
    {{ return([{'source': 'discharges', 'columns': columns}]) }}
{% endmacro %}


{% macro spark__current_records(name, given) %}
    {% set loaded = oncomart.accepted_batches()[0].columns %}
    select
        * except (_batch_id, _line),
        {%- for flag, columns in given.items() %}
        {{ 'true' if columns | select('in', loaded) | list else 'false' }} as {{ flag }},
        {%- endfor %}
        _batch_id as source_batch_id,
        _line as source_line
    from {{ source('raw', name) }}
{% endmacro %}
