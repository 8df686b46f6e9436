-- Each colonoscopy's finding and exclusions (Soonklang 2021). A given finding stands; otherwise
-- it is the worst polyp's, or average when none was found. It stays pending while an unknown size,
-- or a polyp that was counted but not examined, could change it.
with colonoscopies as (
    select * from {{ ref('stg_colonoscopies') }}
),

worst_polyps as (
    select * from {{ ref('int_worst_polyps') }}
),

classed as (
    select
        colonoscopies.* exclude (finding, fit_positive),
        coalesce(worst_polyps.polyps_examined, 0) as polyps_examined,
        coalesce(
            colonoscopies.fit_positive,
            {{ oncomart.exceeds(
                'colonoscopies.fit_ng_ml', 'colonoscopies.fit_qualifier',
                var('fit_cutoff_ng_ml', 100), or_equals=true
            ) }}
        ) as fit_positive,
        case
            when colonoscopies.finding is not null then colonoscopies.finding
            when worst_polyps.lowest_class = 3 then 'advanced'
            when worst_polyps.polyps_examined is null and colonoscopies.polyp_count = 0
                then 'average'
            when colonoscopies.polyp_count > worst_polyps.polyps_examined then null
            when worst_polyps.lowest_class = 2 and worst_polyps.highest_class = 2 then 'moderate'
            when worst_polyps.highest_class = 1 then 'average'
        end as finding
    from colonoscopies
    left join worst_polyps on colonoscopies.record_id = worst_polyps.record_id
)

select
    *,
    finding = 'advanced' as advanced_neoplasia,
    coalesce(symptomatic, false) as excluded_symptoms,
    coalesce(prior_colorectal_cancer, false) as excluded_prior_cancer,
    coalesce(colonoscopy_within_10_years, false) as excluded_recent_colonoscopy,
    coalesce(incomplete_exam, false) as excluded_incomplete_exam,
    coalesce(polyp_not_retrieved, false) as excluded_polyp_not_retrieved,
    fit_positive is null as excluded_no_fit
from classed
