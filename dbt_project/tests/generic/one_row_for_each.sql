{# Fails for each value of `key` that has more than one row. #}
{% test one_row_for_each(model, key) %}
    {% set columns = key | join(', ') %}
    {% set tested = oncomart.rows_to_test(model) %}
    select {{ columns }}
    from {{ tested }}
    where {{ oncomart.may_repeat(columns, tested) }}
    group by {{ columns }}
    having count(*) > 1
{% endtest %}
