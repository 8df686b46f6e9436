-- What could not be used, in words that hold no patient's values. A refresh prints these.
with stays as (
    select * from {{ ref('encounters') }}
    where setting = 'inpatient'
),

counted_stays as (
    select record_id from {{ ref('discharge_risk_factors') }} as discharges
    semi join stays
        on
            discharges.record_id = stays.record_id
            and coalesce(discharges.patient_id = stays.patient_id, discharges.year = stays.year)
),

counts as (
    select
        'Diagnosis codes of discharges that are truncated, such as 278 for 278.00, and leave a '
        || 'flag unknown' as message,
        sum(truncated_codes) as records
    from {{ ref('discharge_code_quality') }}
    union all
    select
        'Stays with no year, or with the id of another patient''s discharge, which are left out',
        count(*)
    from stays
    anti join counted_stays using (record_id)
    union all
    select
        'Encounters with no setting, which do not count as discharges',
        count(*) filter (setting is null)
    from {{ ref('encounters') }}
    union all
    select
        'Results of ' || test || ' with no value, or a unit that the seed lab_units lacks',
        count(*) filter (standard_value is null)
    from {{ ref('lab_results') }}
    where test is not null
    group by test
    union all
    select
        'Laboratory results, none of which has a code in the seed lab_codes',
        if(count(test) = 0, count(*), 0)
    from {{ ref('lab_results') }}
    union all
    select
        'Patients whose observed_to is empty or far in the future, and who so have no follow-up',
        count(*) filter (followed_to is null)
    from {{ ref('patients') }}
    where (select count(test) from {{ ref('lab_results') }}) > 0
)

select
    format(
        'seeds/code_sets.csv: {},{},{} can match nothing: {}',
        coalesce(concept, ''), coalesce(code_system, ''), coalesce(written, ''), problem
    ) as message,
    null::bigint as records
from {{ ref('int_code_entries') }}
where problem is not null
union all
select
    message,
    records::bigint as records
from counts
where records > 0
