{#
    Days from a marker test to one of its subject's days, or null if only one of them is a date.
    The hour of a test never puts it after a diagnosis or a contact on the same day.
#}
{% macro days_from_test(column) -%}
    case
        when sequenced.day_is_date <> coalesce({{ column }}_is_date, false) then null
        when sequenced.day_is_date or floor({{ column }}) = whole_day
            then floor({{ column }}) - whole_day
        else {{ column }} - day
    end
{%- endmacro %}


{# Completed years on a day. From a year of birth alone it may be one too many. #}
{% macro age_on(day, birth_date, birth_year) -%}
    cast(coalesce(date_sub('year', {{ birth_date }}, {{ day }}), year({{ day }}) - {{ birth_year }}) as double)
{%- endmacro %}
