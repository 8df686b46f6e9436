{#
    The rows of `discharges` with `bits`: those of the concepts that their codes have in
    `notable`, and then, from `first_position_bit`, one for each position with a malformed code.
#}
{% macro with_code_bits(discharges, notable, positions, first_position_bit) %}
    {{ return(adapter.dispatch('with_code_bits', 'oncomart')(
        discharges, notable, positions, first_position_bit
    )) }}
{% endmacro %}


{# The rows stream past one small hash table a position, in constant memory. #}
{% macro default__with_code_bits(discharges, notable, positions, first_position_bit) %}
    select
        {{ discharges }}.*,
        0
        {%- for position in positions %}
        | coalesce({{ position }}_code.bits, 0)
        {%- endfor %} as bits
    from {{ discharges }}
    {%- for position in positions %}
    left join (
        select
            spelling,
            code_system,
            concepts + malformed * {{ 2 ** (first_position_bit + loop.index0) }} as bits
        from {{ notable }}
    ) as {{ position }}_code
        on
            {{ discharges }}.{{ position }} = {{ position }}_code.spelling
            and {{ discharges }}.code_system = {{ position }}_code.code_system
    {%- endfor %}
{% endmacro %}


{# Spark would compute `notable` again for each join, so it joins once. #}
{% macro spark__with_code_bits(discharges, notable, positions, first_position_bit) %}
    select
        {{ discharges }}.*,
        coalesce(found.bits, 0) as bits
    from {{ discharges }}
    left join (
        select /*+ broadcast({{ notable }}) */
            record_id,
            year,
            bit_or(concepts + shiftleft(malformed, {{ first_position_bit }} + place)) as bits
        from (
            select
                record_id,
                year,
                code_system,
                posexplode(array({{ positions | join(', ') }})) as (place, spelling)
            from {{ discharges }}
        ) as codes
        inner join {{ notable }} using (spelling, code_system)
        group by record_id, year
    ) as found
        on {{ discharges }}.record_id = found.record_id and {{ discharges }}.year = found.year
{% endmacro %}
