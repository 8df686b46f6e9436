-- Every pair of consecutive tests: the tests that have one before them.
select * from {{ ref('marker_tests') }}
where {{ config.meta_get('rows_of_parent_where') }}
