-- One test for each person, marker and day. Of several results on one day the highest stands, so
-- that a repeat cannot average a raised value away. A result such as <2 counts as its bound.
with results as materialized (
    select
        *,
        cast(floor(day) as integer) as whole_day
    from {{ ref('int_marker_results') }}
),

repeated as (
    select * from results
    where {{ oncomart.may_repeat('patient_id, marker, whole_day', 'results') }}
)

select * from results
anti join repeated using (patient_id, marker, whole_day)
union all
select * from repeated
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
) = 1
