-- The people of the linked tables as marker subjects. The diagnosis is the first cancer code or
-- registry case, and follow-up is the observed period. Until diagnoses have been loaded, their
-- absence says nothing. A history that has no date counts from the start.
{%- set has_diagnoses = oncomart.loaded_columns('diagnoses') != [] %}
{%- set has_registry = oncomart.loaded_columns('registry_cases') != [] %}
{%- set has_results = oncomart.loaded_columns('lab_results') != [] %}
{%- set has_people = has_results or oncomart.loaded_columns('patients') != [] %}

with patients as (
    select * from {{ ref('patients') }}
),

tested as (
    select
        patient_id,
        marker,
        date '1970-01-01' + min(floor(day)::integer) as first_date
    from {{ ref('int_marker_results') }}
    where
        {{ has_people }} and day_is_date
        and (from_laboratory or patient_id in (select patients.patient_id from patients))
    group by patient_id, marker
),

histories as (
    select
        patient_id,
        marker,
        min(day) filter (meaning = 'cancer') as cancer_day,
        min(day) filter (meaning in ('cancer', 'past_cancer')) as diagnosis_day,
        bool_or(meaning = 'possible_cancer') as may_have_cancer,
        min(coalesce(day, '-inf')) filter (meaning = 'family_history') as family_history_day,
        min(coalesce(day, '-inf')) filter (meaning = 'oophorectomy') as oophorectomy_day
    from {{ ref('int_marker_events') }}
    where {{ has_people }}
    group by patient_id, marker
)

select
    tested.patient_id,
    tested.marker,
    {{ oncomart.age_on('tested.first_date', 'patients.birth_date', 'patients.birth_year') }}
        as baseline_age_years,
    case when {{ has_diagnoses }} then coalesce(histories.family_history_day, 'inf') end
        as family_history_day,
    case when {{ has_diagnoses }} then coalesce(histories.oophorectomy_day, 'inf') end
        as oophorectomy_day,
    histories.diagnosis_day,
    coalesce(histories.diagnosis_day < coalesce(histories.cancer_day, 'inf'), false)
        as diagnosed_earlier,
    (patients.observed_from - date '1970-01-01')::double as first_followup_day,
    case
        when {{ has_diagnoses or has_registry }} and histories.may_have_cancer is not true
            then (patients.followed_to - date '1970-01-01')::double
    end as last_followup_day
from tested
left join patients on tested.patient_id = patients.patient_id
left join histories
    on tested.patient_id = histories.patient_id and tested.marker = histories.marker
