-- One test for each person, marker and day. Of several results on one day the highest stands, so
-- that a repeat cannot average a raised value away. A result such as <2 counts as its bound.
with results as materialized (
    select
        *,
        cast(floor(day) as integer) as whole_day
    from {{ ref('int_marker_results') }}
),

outranked as (
    select
        patient_id,
        marker,
        day,
        sample_id,
        source_batch_id,
        source_line
    from results
    where {{ oncomart.may_repeat('patient_id, marker, whole_day', 'results') }}
    qualify row_number() over (
        partition by patient_id, marker, whole_day
        order by
            value desc,
            list_position(['<', '<=', null, '>=', '>'], value_qualifier) desc,
            from_laboratory asc,
            day desc,
            sample_id desc,
            source_batch_id desc,
            source_line desc
    ) > 1
)

select results.*
from results
anti join outranked
    on
        results.patient_id = outranked.patient_id
        and results.marker = outranked.marker
        and results.day = outranked.day
        and results.sample_id is not distinct from outranked.sample_id
        and results.source_batch_id is not distinct from outranked.source_batch_id
        and results.source_line is not distinct from outranked.source_line
