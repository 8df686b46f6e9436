-- How many diagnosis codes could not be read, so that a flag's absence can be judged. Many
-- malformed codes usually mean the wrong code_system, or zeros lost in a spreadsheet.
select
    source_batch_id,
    year,
    code_system,
    count(*) as discharges,
    count(*) - count(prostate_cancer) as discharges_without_diagnoses,
    count(nullif(malformed_codes, 0)) as discharges_with_malformed_codes,
    cast(sum(malformed_codes) as bigint) as malformed_codes
from {{ ref('discharge_risk_factors') }}
group by source_batch_id, year, code_system
