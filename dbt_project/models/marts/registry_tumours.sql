-- Each registry tumour. Prostate cancer is site C61.9 with a histology for which SEER's prostate
-- items hold, which leaves out Kaposi sarcoma and most lymphomas; the site decides where the
-- histology is not given. Caveat: a Gleason score exists only after a diagnosis.
with tumours as (
    select
        *,
        {{ oncomart.plain_code('primary_site') }} as site_code
    from {{ ref('stg_registry_cases') }}
)

select
    * exclude (site_code),
    site_code = 'C619' and (
        histology is null
        or histology between 8000 and 9136
        or histology between 9141 and 9582
        or histology between 9700 and 9701
    ) as is_prostate,
    site_code between 'C600' and 'C639' as male_genital,
    gleason_score >= 8 as high_grade
from tumours
