{# Fails for each row on which one of the conditions is false. One scan checks them all. #}
{% test every_row(model, satisfies) %}
    select *
    from {{ model }}
    where not (({{ satisfies | join(') and (') }}))
{% endtest %}
