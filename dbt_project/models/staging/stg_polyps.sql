with records as (
    {{ oncomart.current_records('polyps') }}
)

select
    record_id,
    polyp_number,
    histology,
    size_mm,
    high_grade_dysplasia,
    source_batch_id,
    source_line
from records
