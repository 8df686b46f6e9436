with records as (
    {{ oncomart.current_records('colonoscopies') }}
)

select
    record_id,
    patient_id,
    exam_date,
    site,
    age_years,
    sex,
    bmi,
    family_history,
    alcohol_ever,
    smoker_ever,
    diabetes,
    fit_positive,
    fit_ng_ml,
    fit_qualifier,
    symptomatic,
    prior_colorectal_cancer,
    colonoscopy_within_10_years,
    incomplete_exam,
    polyp_not_retrieved,
    polyp_count,
    finding,
    source_batch_id,
    source_line
from records
