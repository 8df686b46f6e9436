{#
    What the linked tables say of a patient as of a date. `patient` and `date` are expressions of
    the calling query; the columns inside have names of their own, so that they hide none of its.
#}

{#
    A column of the last result on or before the date, and no older than `within_days`. `test` is a
    name in the lab_codes seed, whose values are in its usual unit, or any code.
#}
{% macro latest_result(patient, date, test, within_days=none, column='value') -%}
    (
        select arg_max_null(_wanted, (_day, coalesce(_value, '-inf')))
        from (
            select patient_id as _patient, date as _day, value as _value, {{ column }} as _wanted
            from (
                select * replace (if(test is null, value, standard_value) as value)
                from {{ ref('lab_results') }}
            )
            where {{ dbt.string_literal(dbt.escape_single_quotes(test)) }} in (test, code) and (value is not null or test is null)
        )
        where _patient = {{ patient }} and _day <= ({{ date }})::date
            {%- if within_days is not none %} and _day >= ({{ date }})::date - {{ within_days }}{% endif %}
    )
{%- endmacro %}


{# Whether a concept of code_sets was diagnosed before the date. Null before the observed period. #}
{% macro diagnosed_before(patient, date, concept) -%}
    {%- set day = '(' ~ date ~ ')::date' -%}
    {%- set is_observed = 'not ' ~ oncomart.patient_has(patient, '_from > ' ~ day) -%}
    {{ oncomart.diagnosed(patient, concept, '_day < ' ~ day, day ~ ' is not null and ' ~ is_observed) }}
{%- endmacro %}


{# Whether it was diagnosed from the date to `days` later. False needs all those days observed. #}
{% macro diagnosed_within(patient, date, concept, days) -%}
    {%- set first, last = '(' ~ date ~ ')::date', '(' ~ date ~ ')::date + ' ~ days -%}
    {%- set covers = 'coalesce(_from <= ' ~ first ~ ', true) and _to >= ' ~ last -%}
    {{ oncomart.diagnosed(
        patient, concept, '_day between ' ~ first ~ ' and ' ~ last, oncomart.patient_has(patient, covers)
    ) }}
{%- endmacro %}


{# An undated or truncated code that might be the one sought leaves the answer unknown. #}
{% macro diagnosed(patient, concept, is_in_time, is_observed) -%}
    (
        select
            case
                when bool_or(_has and {{ is_in_time }}) then true
                when count(*) filter ((_has and {{ is_in_time }}) is null) > 0 then null
                when {{ is_observed }} and exists (from {{ ref('diagnoses') }}) then false
            end
        from (
            select patient_id as _patient, known_on as _day, {{ adapter.quote(concept) }} as _has
            from {{ ref('diagnoses') }}
        )
        where _patient = {{ patient }}
    )
{%- endmacro %}


{% macro patient_has(patient, condition) -%}
    exists (
        from (select patient_id as _id, observed_from as _from, followed_to as _to from {{ ref('patients') }})
        where _id = {{ patient }} and {{ condition }}
    )
{%- endmacro %}
