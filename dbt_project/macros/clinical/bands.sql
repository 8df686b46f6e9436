{# Joins the band of `value` in a scheme of the `bands` seed, as `<scheme>.band`. #}
{% macro join_band(scheme, value) -%}
    left join (
        select
            band,
            lower_edge,
            includes_edge,
            lead(lower_edge) over (order by lower_edge) as upper_edge,
            lead(includes_edge) over (order by lower_edge) as next_includes_edge
        from {{ ref('bands') }}
        where scheme = '{{ scheme }}'
    ) as {{ scheme }}
        on {{ value }} >= {{ scheme }}.lower_edge
        and {{ value }} <= coalesce({{ scheme }}.upper_edge, 1e300)
        and ({{ value }} > {{ scheme }}.lower_edge or {{ scheme }}.includes_edge)
        and ({{ value }} < coalesce({{ scheme }}.upper_edge, 1e300) or not {{ scheme }}.next_includes_edge)
{%- endmacro %}
