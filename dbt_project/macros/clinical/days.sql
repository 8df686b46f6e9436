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
