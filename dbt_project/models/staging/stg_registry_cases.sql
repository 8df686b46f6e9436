with records as (
    {{ oncomart.current_records('registry_cases') }}
)

select
    record_id,
    patient_id,
    year,
    age_years,
    sex,
    race,
    primary_site,
    histology,
    behaviour,
    psa_ng_ml,
    psa_qualifier,
    psa_interpretation,
    gleason_score,
    tumour_size_mm,
    diagnosis_date,
    last_contact_date,
    survival_months,
    vital_status,
    cause_of_death,
    source_batch_id,
    source_line
from records
