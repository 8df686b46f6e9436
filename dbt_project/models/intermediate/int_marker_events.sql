-- What diagnoses and the registry say of each person and marker, by the marker_diagnoses seed. A
-- `past_cancer` is one diagnosed on that day or earlier, and a `possible_cancer` has no day or only
-- a truncated code. The registry's ICD-O sites are ICD-10's codes for these cancers.
with listed as (
    select
        * replace ({{ oncomart.plain_code('code') }} as code)
    from {{ ref('marker_diagnoses') }}
),

recorded as (
    select
        patient_id,
        code,
        code_system,
        known_on as day,
        true as is_exact
    from {{ ref('diagnoses') }}
    where malformed_codes = 0
    union all
    select
        patient_id,
        primary_site as code,
        'icd10cm' as code_system,
        coalesce(diagnosis_date, make_date(year, 12, 31)) as day,
        diagnosis_date is not null as is_exact
    from {{ ref('registry_tumours') }}
    where
        coalesce(behaviour = 'malignant', true)
        and (is_prostate or not male_genital)
),

written as (
    select distinct
        code,
        code_system
    from recorded
),

spellings as (
    select
        *,
        {{ oncomart.plain_code('code') }} as plain
    from written
),

meanings as (
    select distinct
        spellings.code,
        spellings.code_system,
        listed.marker,
        if(length(spellings.plain) < length(listed.code), 'possible_', '') || listed.meaning
            as meaning
    from spellings
    inner join listed on spellings.code_system = listed.code_system
    where
        spellings.plain = listed.code
        or (
            listed.code_system <> 'snomed'
            and (prefix(spellings.plain, listed.code) or prefix(listed.code, spellings.plain))
        )
)

select
    recorded.patient_id,
    meanings.marker,
    case
        when meanings.meaning in ('cancer', 'past_cancer') and recorded.day is null
            then 'possible_cancer'
        when meanings.meaning = 'cancer' and not recorded.is_exact then 'past_cancer'
        else meanings.meaning
    end as meaning,
    (recorded.day - date '1970-01-01')::double as day
from recorded
inner join meanings on recorded.code = meanings.code and recorded.code_system = meanings.code_system
