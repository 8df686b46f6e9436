{# dbt's `unique`, for a key of several columns or a mart too large to group. #}
{% test one_row_for_each(model, key) %}
    select {{ key | join(', ') }}
    from {{ model }}
    where {{ oncomart.may_repeat(key | join(', '), model) }}
    group by {{ key | join(', ') }}
    having count(*) > 1
{% endtest %}
