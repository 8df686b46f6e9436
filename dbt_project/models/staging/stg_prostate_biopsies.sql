with records as (
    {{ oncomart.current_records('prostate_biopsies') }}
)

select
    record_id,
    age_years,
    patient_id,
    site,
    exam_date,
    psa_ng_ml,
    psa_qualifier,
    pirads,
    dre_abnormal,
    trus_echogenicity,
    prostate_volume_ml,
    prostate_length_cm,
    prostate_width_cm,
    prostate_height_cm,
    cores,
    race,
    african_ancestry,
    family_history,
    prior_negative_biopsy,
    cancer,
    isup_grade,
    source_batch_id,
    source_line
from records
