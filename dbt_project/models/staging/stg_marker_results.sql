with records as (
    {{ oncomart.current_records('marker_results') }}
)

select
    patient_id,
    marker,
    day,
    day_is_date,
    value,
    value_qualifier,
    sample_id,
    indication,
    assay,
    source_batch_id,
    source_line
from records
