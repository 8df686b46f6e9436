-- How many diagnosis codes could not be read, so that a flag's absence can be judged. Many
-- malformed codes usually mean the wrong code_system, and truncated ones a trip through a
-- spreadsheet, which turns 278.00 into 278.
select
    source_batch_id,
    year,
    code_system,
    count(*) as discharges,
    count(case when prostate_cancer is null and truncated_codes = 0 then 1 end)
        as discharges_without_diagnoses,
    count(nullif(malformed_codes, 0)) as discharges_with_malformed_codes,
    cast(sum(malformed_codes) as bigint) as malformed_codes,
    count(nullif(truncated_codes, 0)) as discharges_with_truncated_codes,
    cast(sum(truncated_codes) as bigint) as truncated_codes
from {{ ref('discharge_risk_factors') }}
group by source_batch_id, year, code_system
