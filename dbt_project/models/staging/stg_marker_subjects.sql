with records as (
    {{ oncomart.current_records('marker_subjects') }}
)

select
    patient_id,
    marker,
    baseline_age_years,
    family_history,
    oophorectomy,
    diagnosis_day,
    diagnosis_day_is_date,
    last_followup_day,
    last_followup_day_is_date,
    stage,
    source_batch_id,
    source_line
from records
