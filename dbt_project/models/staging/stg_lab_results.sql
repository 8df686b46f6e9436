with records as (
    {{ oncomart.current_records('lab_results') }}
)

select
    patient_id,
    date,
    code,
    value,
    qualifier,
    result_text,
    unit,
    result_id,
    source_batch_id,
    source_line
from records
