-- Each entry of the code_sets seed in its plain form, with the reason if it can match nothing.
with entries as (
    select
        replace(replace(lower(trim(concept)), ' ', '_'), '-', '_') as concept,
        lower(trim(code_system)) as code_system,
        trim(code) as written,
        right(trim(code), 1) = '*' as is_prefix,
        {{ oncomart.plain_code("regexp_replace(trim(code), '[*]$', '')") }} as code
    from {{ ref('code_sets') }}
),

completed as (
    select
        *,
        if(length(code) < 4, code || '000', code) as padded
    from entries
)

select
    concept,
    code_system,
    written,
    is_prefix,
    code,
    case
        when coalesce(regexp_extract(concept, '^[a-z][a-z0-9_]*$', 0), '') = ''
            then 'a concept is named in letters, digits and _'
        when
            concept in (
                'record_id', 'patient_id', 'year', 'date', 'known_on', 'exam_date', 'code',
                'code_system', 'position', 'age_years', 'age_band', 'sex', 'race', 'hospital_id',
                'stratum', 'weight', 'psa_ng_ml', 'cancer', 'isup_grade', 'high_grade',
                'malformed_codes', 'truncated_codes', 'source_batch_id', 'source_line'
            )
            then 'a mart already has a column of that name'
        when coalesce(code_system, '') not in ('icd9cm', 'icd10cm', 'snomed')
            then 'the code system is not icd9cm, icd10cm or snomed'
        when written is null then 'it has no code'
        when not is_prefix and {{ oncomart.well_formed('written', 'code_system') }} then null
        when not is_prefix then 'no code of that system has this shape'
        -- A prefix is sound if zeros would complete it.
        when
            code_system = 'snomed'
            or not {{ oncomart.well_formed('padded', 'code_system') }}
            or code = ''
            then 'no code of that system begins so'
    end as problem
from completed
