-- A flag for each concept of the code_sets seed, from any diagnosis position (Alqahtani 2014).
-- Caveats: a discharge is not a person, and prostate_cancer includes a personal history, so it
-- means having had the cancer, not getting it. Flags are null until a file gives diagnoses.
{%- set concepts = oncomart.diagnosis_concepts() %}
{%- set positions = oncomart.loaded_diagnosis_columns() %}
{#- Distinct values are gathered from rows that are cheap to scan twice. #}
{%- set coded_rows = source('raw', 'discharges') %}

with discharges as (
    select * from {{ ref('stg_discharges') }}
),

code_sets as (
    select
        code_system,
        {{ oncomart.plain_code('code') }} as code,
        bit_or(case concept
            {%- for concept in concepts %}
            when '{{ concept }}' then {{ 2 ** loop.index0 }}
            {%- endfor %}
        end) as concepts
    from {{ ref('code_sets') }}
    group by 1, 2
),

-- Millions of rows use a few thousand spellings, so each spelling is judged once.
spellings as (
    {%- for position in positions %}
    select distinct {{ position }} as spelling from {{ coded_rows }}
    {% if not loop.last %}union distinct{% endif %}
    {%- endfor %}
),

judged as (
    select
        spellings.spelling,
        systems.code_system,
        coalesce(code_sets.concepts, 0) as concepts,
        cast(not {{ oncomart.well_formed('spellings.spelling', 'systems.code_system') }} as bigint)
            as malformed
    from spellings
    cross join (select distinct code_system from {{ coded_rows }}) as systems
    left join code_sets
        on
            systems.code_system = code_sets.code_system
            and {{ oncomart.plain_code('spellings.spelling') }} = code_sets.code
),

notable as (
    select * from judged
    where concepts > 0 or malformed > 0
),

coded as (
    {{ oncomart.with_code_bits('discharges', 'notable', positions, concepts | length) }}
)

select
    coded.record_id,
    coded.year,
    coded.code_system,
    coded.patient_id,
    coded.age_years,
    adult_age.band as age_band,
    coded.sex,
    coded.race,
    coded.hospital_id,
    coded.stratum,
    coded.weight,
    {%- for concept in concepts %}
    case when coded.has_diagnoses then (coded.bits & {{ 2 ** loop.index0 }}) > 0 end
        as {{ concept }},
    {%- endfor %}
    cast(bit_count(coded.bits >> {{ concepts | length }}) as integer) as malformed_codes,
    coded.source_batch_id,
    coded.source_line
from coded
{{ oncomart.join_band('adult_age', 'coded', 'age_years', values_from=coded_rows) }}
