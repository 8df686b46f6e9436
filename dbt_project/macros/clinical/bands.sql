{#
    Joins the band of `relation.column` in a scheme of the `bands` seed, as `<scheme>.band`. Each
    distinct value is placed once; `values_from` names a cheaper relation that has them all.
#}
{% macro join_band(scheme, relation, column, values_from=none) -%}
    left join (
        select
            measured.amount,
            max_by(bands.band, bands.lower_edge) as band
        from (select distinct {{ column }} as amount from {{ values_from or relation }}) as measured
        inner join {{ ref('bands') }} as bands
            on
                measured.amount > bands.lower_edge
                or (measured.amount = bands.lower_edge and bands.includes_edge)
        where bands.scheme = '{{ scheme }}'
        group by measured.amount
    ) as {{ scheme }} on {{ relation }}.{{ column }} = {{ scheme }}.amount
{%- endmacro %}
