{#
    Judges each `spelling` and `code_system` of a relation, and keeps those that matter. `bits_0`
    has a bit for each of the first 25 concepts that the code is in, then one for each that it may
    be in, then its faults: 1 if malformed, 64 if truncated. `bits_1` has the next 25 concepts.
#}
{% macro judge_codes(spellings, concepts) %}
    with codes as (
        select
            spelling,
            code_system,
            {{ oncomart.plain_code('spelling') }} as code,
            {{ oncomart.well_formed('spelling', 'code_system') }} as is_well_formed
        from {{ spellings }}
        where spelling is not null
    ),

    matches as (
        select
            codes.spelling,
            codes.code_system,
            stems.concept,
            bool_or(effect = 'prefix') or coalesce(
                max(case when effect = 'listed' then length(stem) end)
                >= max(case when effect = 'elsewhere' then length(stem) else 0 end), false
            ) as is_in,
            bool_or(effect = 'parent' and stem = code) as is_truncated,
            bool_or(effect = 'unread') as is_unread
        from codes
        cross join (values (0), (1), (2), (3), (4), (5), (6), (7)) as lengths (n)
        inner join {{ ref('int_code_stems') }} as stems
            on
                codes.code_system = stems.code_system
                and stems.stem = if(codes.code_system = 'snomed' and n > 0, code, left(code, n))
        where is_well_formed
        group by 1, 2, 3
    )

    select
        spelling,
        code_system,
        {%- for word in concepts | batch(25) %}
        bit_or(cast(case concept
            {%- for concept in word %} when '{{ concept }}' then {{ 2 ** loop.index0 }}{% endfor %} else 0
        end as bigint) * if(is_in, 1, {{ 2 ** 25 }}))
        {%- if loop.first %} + max(if(is_in or is_unread, 0, {{ 2 ** 56 }})){% endif %}
            as bits_{{ loop.index0 }}{{ ',' if not loop.last }}
        {%- endfor %}
    from matches
    where is_in or is_truncated or is_unread
    group by 1, 2
    union all
    select spelling, code_system, {{ 2 ** 50 }} {{ ', 0' * ((concepts | length - 1) // 25) }}
    from codes
    where not is_well_formed
{% endmacro %}


{# A column for each concept, from those bits: null where no code settles it. #}
{% macro concept_flags(concepts, has_codes='true') %}
    {%- for concept in concepts %}
    {%- set bits, bit = 'coalesce(bits_' ~ loop.index0 // 25 ~ ', 0)', 2 ** (loop.index0 % 25) %}
    case
        when ({{ bits }} & {{ bit }}) > 0 then true
        when ({{ bits }} & {{ bit * 2 ** 25 }}) = 0 and {{ has_codes }} then false
    end as {{ adapter.quote(concept) }}{{ ',' if not loop.last }}
    {%- endfor %}
{% endmacro %}


{# The rows of `discharges`, with the bits and the sum of the faults of their codes in `judged`. #}
{% macro with_code_bits(discharges, judged, positions, concepts) %}
    {% set words = range(concepts | batch(25) | list | length) %}
    {{ return(adapter.dispatch('with_code_bits', 'oncomart')(discharges, judged, positions, words)) }}
{% endmacro %}


{# The rows stream past one small hash table a position, in constant memory. #}
{% macro default__with_code_bits(discharges, judged, positions, words) %}
    select
        {{ discharges }}.*,
        {%- for word in words %}
        0 {% for at in positions %} | coalesce({{ at }}_code.bits_{{ word }}, 0){% endfor %} as bits_{{ word }},
        {%- endfor %}
        case
            when (0 {% for at in positions %} | coalesce({{ at }}_code.bits_0, 0){% endfor %}) >> 50 > 0
                then 0 {% for at in positions %} + coalesce({{ at }}_code.bits_0 >> 50, 0){% endfor %}
        end as faults
    from {{ discharges }}
    {%- for at in positions %}
    left join {{ judged }} as {{ at }}_code
        on
            {{ discharges }}.{{ at }} = {{ at }}_code.spelling
            and {{ discharges }}.code_system = {{ at }}_code.code_system
    {%- endfor %}
{% endmacro %}


{# Spark would compute `judged` again for each join, so it joins once. #}
{% macro spark__with_code_bits(discharges, judged, positions, words) %}
    select * from {{ discharges }}
    left join (
        select /*+ broadcast({{ judged }}) */
            record_id,
            year,
            {%- for word in words %}
            bit_or(bits_{{ word }}) as bits_{{ word }},
            {%- endfor %}
            sum(bits_0 >> 50) as faults
        from (
            select record_id, year, code_system, explode(array({{ positions | join(', ') }})) as spelling
            from {{ discharges }}
        ) as codes
        inner join {{ judged }} using (spelling, code_system)
        group by record_id, year
    ) as found using (record_id, year)
{% endmacro %}
