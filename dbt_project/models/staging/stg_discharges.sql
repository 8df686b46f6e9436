{%- set diagnoses = oncomart.diagnosis_columns() %}

with records as (
    {{ oncomart.current_records('discharges', given={'has_diagnoses': diagnoses}) }}
)

select
    record_id,
    year,
    code_system,
    patient_id,
    age_years,
    sex,
    race,
    hospital_id,
    stratum,
    weight,
    {%- for diagnosis in diagnoses %}
    {{ diagnosis }},
    {%- endfor %}
    has_diagnoses,
    source_batch_id,
    source_line
from records
