-- Biopsies of men who also have discharges in or before the biopsy's year, or in any year if the
-- biopsy is undated. Only such a cohort can validate a model that combines both kinds of input.
-- Caveat: discharges are dated by year alone, so one in the biopsy's year may have followed it.
{%- set risk_flags = oncomart.diagnosis_concepts()[1:] %}

with biopsies as (
    select * from {{ ref('biopsies') }}
),

discharges as (
    select * from {{ ref('discharge_risk_factors') }}
),

histories as (
    select
        biopsies.record_id,
        {%- for flag in risk_flags %}
        bool_or(discharges.{{ adapter.quote(flag) }}) as {{ adapter.quote(flag) }},
        {%- endfor %}
        arg_max(discharges.race, (discharges.year, discharges.record_id)) as race
    from discharges
    inner join biopsies
        on
            discharges.patient_id = biopsies.patient_id
            and discharges.year <= coalesce(year(biopsies.exam_date), 9999)
    group by biopsies.record_id
)

select
    biopsies.record_id,
    biopsies.patient_id,
    biopsies.exam_date,
    biopsies.age_years,
    coalesce(biopsies.race, histories.race) as race,
    biopsies.psa_ng_ml,
    biopsies.cancer,
    biopsies.isup_grade,
    biopsies.cancer and biopsies.isup_grade >= 4 as high_grade,
    histories.* exclude (record_id, race),
    biopsies.source_batch_id,
    biopsies.source_line
from biopsies
inner join histories on biopsies.record_id = histories.record_id
