with records as (
    {{ oncomart.current_records('diagnoses') }}
)

select
    patient_id,
    code,
    code_system,
    record_id,
    date,
    position,
    source_batch_id,
    source_line
from records
