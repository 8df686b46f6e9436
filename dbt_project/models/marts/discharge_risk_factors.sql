-- Each discharge with a flag for each concept of the code_sets seed (Alqahtani 2014), from the flat
-- source and from inpatient encounters. Where one stay came both ways, the flat row stands.
-- Caveats: a discharge is not a person, and prostate_cancer includes a personal history, so it
-- means having had the cancer, not getting it.
{%- set stays = ref('int_inpatient_stays') if target.type == 'duckdb' %}
{%- set flat = ref('stg_discharges') %}
{%- set has_stays = oncomart.loaded_columns('encounters') %}

with discharges as (
    select * from {{ ref('int_coded_discharges') }}
    {%- if has_stays %}
    union all by name
    select * from {{ stays }} as stays
    anti join (
        select * from {{ flat }}
        semi join {{ stays }} using (record_id)
    ) as flat
        on
            stays.record_id = flat.record_id
            and (stays.year = flat.year or stays.patient_id = flat.patient_id)
    {%- endif %}
),

-- Raw rows are cheaper to scan a second time.
ages as (  -- noqa: ST03
    select age_years from {{ source('raw', 'discharges') }}
    {%- if has_stays %}
    union all
    select age_years from {{ stays }}
    {%- endif %}
)

select
    discharges.*,
    adult_age.band as age_band
from discharges
{{ oncomart.join_band('adult_age', 'discharges', 'age_years', values_from='ages') }}
