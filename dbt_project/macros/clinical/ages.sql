{# Completed years on a day. From a year of birth alone it may be one too many. #}
{% macro age_on(day, birth_date, birth_year) -%}
    cast(coalesce(date_sub('year', {{ birth_date }}, {{ day }}), year({{ day }}) - {{ birth_year }}) as double)
{%- endmacro %}
