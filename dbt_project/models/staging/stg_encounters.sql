with records as (
    {{ oncomart.current_records('encounters') }}
)

select
    record_id,
    patient_id,
    start_date,
    end_date,
    year,
    age_years,
    setting,
    site,
    source_batch_id,
    source_line
from records
