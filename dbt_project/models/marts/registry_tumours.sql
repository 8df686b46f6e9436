-- Each registry tumour. Prostate cancer is site C61.9 with a histology for which SEER's prostate
-- items hold, which leaves out Kaposi sarcoma and most lymphomas; the site decides where the
-- histology is not given. Caveat: a Gleason score exists only after a diagnosis.
with cases as (
    select * from {{ ref('stg_registry_cases') }}
),

prostate_histologies as (
    select unnest(generate_series(first_code, last_code)) as histology
    from {{ ref('prostate_histologies') }}
),

tumours as (
    select
        *,
        {{ oncomart.plain_code('primary_site') }} as site_code,
        {{ oncomart.plain_code('cause_of_death') }} as cause_code,
        coalesce((last_contact_date - diagnosis_date) / 365.25, survival_months / 12) as years
    from cases
),

followed as (
    select
        *,
        case
            when vital_status = 'alive' then false
            when vital_status is null then null
            -- Registries write 0000 for the living, and 7777 or 7797 for an unknown cause.
            when cause_code in ('0000', '7777', '7797') then null
            when regexp_matches(cause_code, '^(C61|185)') then true
            when cause_code = 'OTHER' then false
            when regexp_matches(cause_code, '^[A-Z0-9][0-9]{2}[0-9A-Z]?$') then false
        end as died_of_prostate_cancer
    from tumours
)

select
    * exclude (site_code, cause_code, years),
    site_code = 'C619'
    and (histology is null or histology in (select histology from prostate_histologies))
        as is_prostate,
    site_code between 'C600' and 'C639' as male_genital,
    gleason_score >= 8 as high_grade,
    case when years >= 0 then years end as survival_years,
    vital_status = 'dead' and not died_of_prostate_cancer as died_of_other_cause
from followed
