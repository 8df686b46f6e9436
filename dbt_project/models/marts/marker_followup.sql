-- The last day on which a test can have a label: a horizon before the end of everyone's follow-up.
-- The linked tables and the flat source each have their own end, as do dates and counts of days.
with settings as (
    select
        marker,
        try_cast(horizon_months as double) * 30.4375 as horizon_days
    from {{ ref('marker_settings') }}
),

ends as (
    select
        marker,
        false as is_linked,
        coalesce(last_followup_day_is_date, false) as day_is_date,
        max(last_followup_day) as followup_end
    from {{ ref('stg_marker_subjects') }}
    group by all
    union all
    select
        settings.marker,
        true as is_linked,
        true as day_is_date,
        max(patients.followed_to - date '1970-01-01') as followup_end
    from {{ ref('patients') }} as patients
    cross join settings
    group by all
)

select
    ends.*,
    ends.followup_end - settings.horizon_days as labelled_until
from ends
inner join settings on ends.marker = settings.marker
where ends.followup_end is not null
