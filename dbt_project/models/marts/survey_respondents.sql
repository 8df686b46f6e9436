-- Each survey respondent, with whether each kind of activity is done at least once a week
-- (Alqahtani 2014). Everyone is kept, because design-based intervals need every cluster.
select
    *,
    vigorous_per_week >= 1 as vigorous_weekly,
    moderate_per_week >= 1 as moderate_weekly,
    strengthening_per_week >= 1 as strengthening_weekly
from {{ ref('stg_survey_adults') }}
