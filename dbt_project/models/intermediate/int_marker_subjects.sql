-- Each person and marker. What the flat source gives stands, and the linked tables fill the rest.
with flat as (
    select * from {{ ref('stg_marker_subjects') }}
),

linked as (
    select * from {{ ref('int_linked_subjects') }}
)

select
    coalesce(flat.patient_id, linked.patient_id) as patient_id,
    coalesce(flat.marker, linked.marker) as marker,
    coalesce(flat.baseline_age_years, linked.baseline_age_years) as baseline_age_years,
    flat.family_history,
    linked.family_history_day,
    flat.oophorectomy,
    linked.oophorectomy_day,
    coalesce(flat.diagnosis_day, linked.diagnosis_day) as diagnosis_day,
    case
        when flat.diagnosis_day is null and linked.diagnosis_day is not null then true
        else flat.diagnosis_day_is_date
    end as diagnosis_day_is_date,
    flat.diagnosis_day is null and linked.diagnosed_earlier as diagnosed_earlier,
    case when flat.last_followup_day is null then linked.first_followup_day end
        as first_followup_day,
    coalesce(flat.last_followup_day, linked.last_followup_day) as last_followup_day,
    case
        when flat.last_followup_day is null and linked.last_followup_day is not null then true
        else flat.last_followup_day_is_date
    end as last_followup_day_is_date,
    flat.last_followup_day is null and linked.patient_id is not null as is_linked,
    flat.stage
from flat
full join linked on flat.patient_id = linked.patient_id and flat.marker = linked.marker
