-- Every pair of consecutive tests: the tests that have one before them.
select * from {{ ref('marker_tests') }}
where not is_first
