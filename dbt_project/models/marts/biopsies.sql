-- Each biopsy with the predictors of Wang (2011) and Kuo (2013). Significant cancer is ISUP
-- grade 2 or more. Caveats: Kuo does not state every band's edge, and a PSA such as <0.1 counts
-- as its bound. PSA limits exist only for White, Black and Asian men of 40 to 79.
with biopsies as (
    select
        *,
        coalesce(race, case when african_ancestry then 'black' end) as limit_race,
        min(case when cancer and patient_id is not null then exam_date end)
            over (partition by patient_id) as first_cancer_date
    from {{ ref('int_biopsy_results') }}
),

psa_limits as (
    select * from {{ ref('psa_limits') }}
),

measured as (
    select
        biopsies.*,
        psa_limits.psa_limit
    from biopsies
    left join psa_limits
        on
            biopsies.limit_race = psa_limits.race
            and biopsies.age_years >= psa_limits.from_age
            and biopsies.age_years < psa_limits.below_age
)

select
    measured.* exclude (limit_race, first_cancer_date),
    measured.psa_ng_ml / measured.prostate_volume_ml as psa_density,
    measured.trus_echogenicity = 'hypoechoic' as hypoechoic_nodule,
    measured.trus_echogenicity in ('hypoechoic', 'hyperechoic') as trus_abnormal,
    {{ oncomart.exceeds('measured.psa_ng_ml', 'measured.psa_qualifier', '4') }} as psa_above_4,
    {{ oncomart.exceeds('measured.psa_ng_ml', 'measured.psa_qualifier', 'measured.psa_limit') }}
        as psa_above_limit,
    wang_age.band as wang_age_band,
    wang_psa.band as wang_psa_band,
    kuo_age.band as kuo_age_band,
    kuo_psa.band as kuo_psa_band,
    kuo_volume.band as kuo_volume_band,
    measured.cancer and measured.isup_grade >= 2 as significant_cancer,
    coalesce(measured.first_cancer_date < measured.exam_date, false) as previously_diagnosed
from measured
{{ oncomart.join_band('wang_age', 'measured', 'age_years') }}
{{ oncomart.join_band('wang_psa', 'measured', 'psa_ng_ml') }}
{{ oncomart.join_band('kuo_age', 'measured', 'age_years') }}
{{ oncomart.join_band('kuo_psa', 'measured', 'psa_ng_ml') }}
{{ oncomart.join_band('kuo_volume', 'measured', 'prostate_volume_ml') }}
