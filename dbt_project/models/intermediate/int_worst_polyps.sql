-- The worst polyp of each colonoscopy, in the classes of Soonklang (2021):
--   3 advanced: cancer, villous or tubulovillous histology, high-grade dysplasia, or an adenoma
--     or serrated polyp of 10 mm or more
--   2 moderate: a smaller adenoma, or a hyperplastic polyp of 10 mm or more
--   1 average: the rest
-- The paper does not place small serrated polyps; they are precursors, so we call them moderate.
-- A polyp of unknown size has a lowest and a highest possible class.
with polyps as (
    select
        record_id,
        size_mm,
        case
            when high_grade_dysplasia or histology in ('cancer', 'villous', 'tubulovillous') then 3
            when histology in ('tubular', 'serrated') then 2
            else 1
        end as class_if_small,
        case
            when high_grade_dysplasia then 3
            when histology = 'other' then 1
            when histology = 'hyperplastic' then 2
            else 3
        end as class_if_large
    from {{ ref('stg_polyps') }}
)

select
    record_id,
    count(*) as polyps_examined,
    max(case when size_mm >= 10 then class_if_large else class_if_small end) as lowest_class,
    max(case when size_mm < 10 then class_if_small else class_if_large end) as highest_class
from polyps
group by record_id
