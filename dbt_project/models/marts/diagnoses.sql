-- Each diagnosis, with a flag for each concept of the code_sets seed. One without a date is known
-- from the end of its encounter, because a stay is coded at discharge.
{%- set concepts = oncomart.diagnosis_concepts() %}

with diagnoses as (
    select * from {{ ref('stg_diagnoses') }}
),

encounters as (
    select * from {{ ref('stg_encounters') }}
),

spellings as (
    select distinct
        code as spelling,
        code_system
    from {{ source('raw', 'diagnoses') }}
),

judged as (
    {{ oncomart.judge_codes('spellings', concepts) }}
)

select
    diagnoses.patient_id,
    diagnoses.code,
    diagnoses.code_system,
    diagnoses.record_id,
    diagnoses.date,
    diagnoses.position,
    coalesce(diagnoses.date, encounters.end_date, encounters.start_date) as known_on,
    {{ oncomart.concept_flags(concepts) }},
    coalesce((judged.bits_0 >> 50) & 1, 0)::integer as malformed_codes,
    coalesce(judged.bits_0 >> 56, 0)::integer as truncated_codes,
    diagnoses.source_batch_id,
    diagnoses.source_line
from diagnoses
left join encounters
    on diagnoses.record_id = encounters.record_id and diagnoses.patient_id = encounters.patient_id
left join judged
    on diagnoses.code = judged.spelling and diagnoses.code_system = judged.code_system
