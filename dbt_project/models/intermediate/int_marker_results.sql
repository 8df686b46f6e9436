-- Every marker result, from the flat source and from the laboratory's table.
select
    * replace (coalesce(day_is_date, false) as day_is_date),
    false as from_laboratory
from {{ ref('stg_marker_results') }}
union all by name
select
    patient_id,
    test as marker,
    (date - date '1970-01-01')::double as day,
    true as day_is_date,
    standard_value as value,
    qualifier as value_qualifier,
    result_id as sample_id,
    source_batch_id,
    source_line,
    true as from_laboratory
from {{ ref('lab_results') }}
where standard_value is not null and test in (select marker from {{ ref('marker_settings') }})
