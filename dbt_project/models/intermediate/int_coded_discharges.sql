-- Each discharge of the flat source, with a flag for each concept from any diagnosis position.
{%- set concepts = oncomart.diagnosis_concepts() %}
{%- set loaded = oncomart.loaded_columns('discharges') + ['dx1'] %}
{%- set positions = oncomart.diagnosis_columns() | select('in', loaded) | list %}

with discharges as (
    select * from {{ ref('stg_discharges') }}
),

-- Millions of rows use a few thousand spellings, so each is judged once. Raw rows scan faster.
written as (
    {%- for position in positions %}
    select distinct {{ position }} as spelling from {{ source('raw', 'discharges') }}
    {% if not loop.last %}union distinct{% endif %}
    {%- endfor %}
),

spellings as (
    select
        written.spelling,
        systems.code_system
    from written
    cross join (values ('icd9cm'), ('icd10cm')) as systems (code_system)
),

judged as (
    {{ oncomart.judge_codes('spellings', concepts) }}
),

coded as (
    {{ oncomart.with_code_bits('discharges', 'judged', positions, concepts) }}
)

select
    record_id,
    year,
    code_system,
    patient_id,
    age_years,
    sex,
    race,
    hospital_id,
    stratum,
    weight,
    {{ oncomart.concept_flags(concepts, 'has_diagnoses') }},
    cast(coalesce(faults, 0) & 63 as integer) as malformed_codes,
    cast(coalesce(faults, 0) >> 6 as integer) as truncated_codes,
    source_batch_id,
    source_line
from coded
