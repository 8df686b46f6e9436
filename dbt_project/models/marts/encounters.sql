-- Each encounter, with its patient's sex, race and age at admission. A given year or age stands.
with encounters as (
    select * from {{ ref('stg_encounters') }}
),

patients as (
    select * from {{ ref('patients') }}
),

joined as (
    select
        encounters.*,
        patients.sex,
        patients.race,
        coalesce(
            {{ oncomart.age_on(
                'coalesce(encounters.start_date, encounters.end_date)',
                'patients.birth_date',
                'patients.birth_year',
            ) }},
            encounters.year - patients.birth_year
        ) as age_from_birth
    from encounters
    left join patients on encounters.patient_id = patients.patient_id
)

select
    * exclude (age_from_birth) replace (
        coalesce(year, year(coalesce(end_date, start_date))::integer) as year,
        coalesce(age_years, case when age_from_birth between 0 and 124 then age_from_birth end)
            as age_years
    )
from joined
