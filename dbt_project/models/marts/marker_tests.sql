-- Each test up to diagnosis, with the window that it closes (Xu 2012): the change since the
-- test before, over months of 30.4375 days. No predictor looks past the test itself.
--
-- `cancer` is a diagnosis within the marker's horizon. It is false only when follow-up covers the
-- horizon, and null for cases too when nobody's follow-up does: counting recent cancers without
-- their recent non-cancers would inflate risk.
{%- set month = 30.4375 %}
{%- set year = 12 * month %}
{#- Logs are summed as whole numbers, which gives the same sum in any order. #}
{%- set log_scale = '1e12' %}

with subjects as (
    select * from {{ ref('int_marker_subjects') }}
),

settings as (
    select
        marker,
        minimum_interval_days,
        horizon_months = 'ever' as horizon_is_ever,
        try_cast(horizon_months as double) * {{ month }} as horizon_days
    from {{ ref('marker_settings') }}
),

followup_ends as (
    select * from {{ ref('marker_followup') }}
),

draws as (
    select
        *,
        ln(nullif(value, 0)) as log_value
    from {{ ref('int_marker_draws') }}
),

sequenced as (
    select
        *,
        lag(day) over series as previous_day,
        lag(value) over series as previous_value,
        lag(value_qualifier) over series as previous_qualifier,
        lag(assay) over series as previous_assay,
        lag(day, 2) over series as second_previous_day,
        lag(value, 2) over series as second_previous_value,
        lead(whole_day) over series as next_day,
        first_value(day) over series as first_day,
        first_value(day_is_date) over series as first_day_is_date,
        lag(day_is_date) over series as previous_day_is_date,
        lag(day_is_date, 2) over series as second_previous_day_is_date,
        count(log_value) over earlier as earlier_count,
        sum(cast(log_value * {{ log_scale }} as bigint)) over earlier as earlier_log_sum,
        sum(cast(log_value * log_value * {{ log_scale }} as bigint)) over earlier
            as earlier_square_sum
    from draws
    window
        series as (partition by patient_id, marker order by whole_day),
        earlier as (
            partition by patient_id, marker order by whole_day
            rows between unbounded preceding and 1 preceding
        )
),

-- Calendar dates and counts of days are never subtracted from each other.
timed as (
    select
        sequenced.*,
        subjects.* exclude (patient_id, marker) replace (
            coalesce(subjects.family_history, subjects.family_history_day <= sequenced.day)
                as family_history,
            coalesce(subjects.oophorectomy, subjects.oophorectomy_day <= sequenced.day)
                as oophorectomy
        ),
        settings.* exclude (marker),
        followup_ends.labelled_until,
        case
            when sequenced.day_is_date = sequenced.first_day_is_date
                then case when sequenced.day_is_date then sequenced.first_day else 0 end
        end as baseline_day,
        case
            when sequenced.day_is_date = sequenced.previous_day_is_date
                then sequenced.day - sequenced.previous_day
        end as interval_days,
        case
            when sequenced.previous_day_is_date = sequenced.second_previous_day_is_date
                then sequenced.previous_day - sequenced.second_previous_day
        end as previous_interval_days,
        {{ oncomart.days_from_test('diagnosis_day') }} as days_to_record,
        {{ oncomart.days_from_test('last_followup_day') }} as days_to_contact
    from sequenced
    left join subjects
        on sequenced.patient_id = subjects.patient_id and sequenced.marker = subjects.marker
    left join settings on sequenced.marker = settings.marker
    left join followup_ends
        on
            sequenced.marker = followup_ends.marker
            and sequenced.day_is_date = followup_ends.day_is_date
            and subjects.is_linked = followup_ends.is_linked
),

measured as (
    select
        *,
        concat(patient_id, '|', marker, '|', whole_day) as test_id,
        case
            when interval_days >= minimum_interval_days
                then (value - previous_value) / (interval_days / {{ month }})
        end as velocity_per_month,
        case
            when previous_interval_days >= minimum_interval_days
                then
                    (previous_value - second_previous_value)
                    / (previous_interval_days / {{ month }})
        end as previous_velocity,
        -- A cancer known only from a history code may have preceded the test.
        case when diagnosed_earlier is not true then days_to_record end as days_to_diagnosis,
        case when (day < first_followup_day) is not true then days_to_contact end as followup_days,
        case
            when diagnosed_earlier then null
            when diagnosis_day is not null then true
            when followup_days >= 0 then false
        end as cancer_ever
    from timed
    where days_to_record is null or days_to_record >= 0
)

select
    test_id,
    case when previous_day is not null then test_id end as window_id,
    patient_id,
    marker,
    day,
    day_is_date,
    case when day_is_date then date '1970-01-01' + whole_day end as test_date,
    value,
    value_qualifier,
    sample_id,
    indication,
    assay,
    previous_day is null as is_first,
    next_day is null
    or coalesce(days_to_record >= 0 and next_day > diagnosis_day, false) as is_last,
    family_history,
    oophorectomy,
    baseline_age_years,
    baseline_age_years + (day - baseline_day) / {{ year }} as age_years,
    previous_day,
    previous_value,
    (previous_day - baseline_day) / {{ month }} as months_from_baseline,
    interval_days / {{ month }} as interval_months,
    velocity_per_month,
    velocity_per_month * 12 as velocity_per_year,
    (velocity_per_month + previous_velocity) / 2 * 12 as three_test_velocity_per_year,
    cast(earlier_count as integer) as earlier_count,
    cast(earlier_log_sum as double) / {{ log_scale }} / earlier_count as earlier_log_mean,
    cast(earlier_square_sum as double) / {{ log_scale }} as earlier_log_sum_squares,
    diagnosis_day,
    diagnosis_day_is_date,
    last_followup_day,
    last_followup_day_is_date,
    stage,
    days_to_diagnosis,
    followup_days,
    case when cancer_ever then days_to_diagnosis when not cancer_ever then followup_days end
    / {{ year }} as followup_years,
    case
        when horizon_is_ever then cancer_ever
        when days_to_diagnosis > horizon_days then false
        when days_to_diagnosis is not null and whole_day <= labelled_until then true
        when diagnosis_day is null and followup_days >= horizon_days then false
    end as cancer,
    cancer_ever,
    coalesce(indication <> 'screening', false) as excluded_not_screening,
    coalesce(oophorectomy, false) as excluded_oophorectomy,
    family_history is null as excluded_unknown_family_history,
    coalesce(assay <> previous_assay, false) as assay_changed,
    value_qualifier is not null or previous_qualifier is not null as censored_value,
    baseline_day is null
    or (previous_day is not null and interval_days is null)
    or (diagnosis_day is not null and days_to_record is null)
    or (last_followup_day is not null and days_to_contact is null) as mixed_date_scales,
    source_batch_id,
    source_line
from measured
