-- Each person of the linked tables. Follow-up ends with the observed period or with death. A period
-- that ends over a year from now, as in 2099, is a placeholder, and says nothing.
select
    * replace (coalesce(year(birth_date)::integer, birth_year) as birth_year),
    case
        when observed_to <= current_date + 366 then least(observed_to, death_date)
    end as followed_to
from {{ ref('stg_patients') }}
