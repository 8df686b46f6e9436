-- Each inpatient encounter that has a year, as a discharge. Its flags are unknown until its
-- diagnoses arrive. A SNOMED code that says nothing of a concept leaves that to the ICD codes.
{%- set concepts = oncomart.diagnosis_concepts() %}

with stays as (
    select * from {{ ref('encounters') }}
    where setting = 'inpatient' and year is not null
),

diagnoses as (
    select * from {{ ref('diagnoses') }}
    semi join stays using (record_id, patient_id)
),

coded as (
    select
        record_id,
        min(code_system) as code_system,
        {%- for concept in concepts %}
        {%- set flag = adapter.quote(concept) %}
        if(
            bool_or({{ flag }} is null and code_system <> 'snomed'),
            nullif(bool_or({{ flag }}), false),
            bool_or({{ flag }})
        ) as {{ flag }},
        {%- endfor %}
        sum(malformed_codes) as malformed_codes,
        sum(truncated_codes) as truncated_codes
    from diagnoses
    group by record_id
)

select
    stays.record_id,
    stays.year,
    coded.code_system,
    stays.patient_id,
    stays.age_years,
    stays.sex,
    stays.race,
    stays.site as hospital_id,
    null::varchar as stratum,
    null::double as weight,
    coded.* exclude (record_id, code_system, malformed_codes, truncated_codes),
    coalesce(coded.malformed_codes, 0)::integer as malformed_codes,
    coalesce(coded.truncated_codes, 0)::integer as truncated_codes,
    stays.source_batch_id,
    stays.source_line
from stays
left join coded on stays.record_id = coded.record_id
