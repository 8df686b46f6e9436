{#
    Whether a laboratory result is above a cut-off (or at it, with `or_equals`). A bound that does
    not settle the question, such as <10 against 4, gives null.
#}
{% macro exceeds(value, qualifier, cutoff, or_equals=false) -%}
    {%- set above = value ~ (' >= ' if or_equals else ' > ') ~ cutoff -%}
    case {{ qualifier }}
        when '<' then case when {{ value }} <= {{ cutoff }} then false end
        when '<=' then nullif({{ above }}, true)
        when '>=' then nullif({{ above }}, false)
        when '>' then case when {{ value }} >= {{ cutoff }} then true end
        else {{ above }}
    end
{%- endmacro %}
