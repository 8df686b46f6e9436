-- Each biopsy's volume and result. Volume is the ellipsoid's, 0.523 x length x width x height
-- (Kuo 2013), where none is recorded. ISUP grade 0 means no cancer; where the grade and `cancer`
-- disagree, neither is believed.
with biopsies as (
    select
        *,
        coalesce(cancer <> (isup_grade > 0), false) as outcome_contradictory
    from {{ ref('stg_prostate_biopsies') }}
)

select
    * replace (
        coalesce(
            prostate_volume_ml, 0.523 * prostate_length_cm * prostate_width_cm * prostate_height_cm
        ) as prostate_volume_ml,
        case when not outcome_contradictory then coalesce(cancer, isup_grade > 0) end as cancer,
        case when not outcome_contradictory then isup_grade end as isup_grade
    )
from biopsies
