with records as (
    {{ oncomart.current_records('survey_adults') }}
)

select
    record_id,
    year,
    age_years,
    sex,
    race,
    bmi,
    prostate_cancer,
    vigorous_per_week,
    moderate_per_week,
    strengthening_per_week,
    stratum,
    weight,
    cluster,
    source_batch_id,
    source_line
from records
