with records as (
    {{ oncomart.current_records('patients') }}
)

select
    patient_id,
    sex,
    race,
    birth_date,
    birth_year,
    death_date,
    observed_from,
    observed_to,
    source_batch_id,
    source_line
from records
