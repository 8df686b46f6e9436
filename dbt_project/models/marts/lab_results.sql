-- Each laboratory result. One whose code is in the lab_codes seed has its `test`, and its value in
-- that test's usual unit, which is assumed where the row gives none. A unit that lab_units does not
-- convert leaves no such value.
with results as (
    select * from {{ ref('stg_lab_results') }}
),

lab_codes as (
    select
        upper(trim(code)) as code,
        lower(trim(test)) as test
    from {{ ref('lab_codes') }}
),

-- UCUM's [U]/mL, IU/ml and units/mL are one unit, and so are µg/L and mcg/l.
spellings as (
    select
        unit,
        regexp_replace(
            regexp_replace(regexp_replace(lower(unit), '[][ ]', '', 'g'), '^(µ|μ|mc|micro)', 'u'),
            '(arb''u|iu|units?)/', 'u/'
        ) as plain_unit
    from (
        select unit from {{ source('raw', 'lab_results') }}
        union distinct
        select unit from {{ ref('lab_units') }}
    ) as written
),

factors as (
    select distinct
        lab_units.test,
        written.unit,
        lab_units.factor
    from {{ ref('lab_units') }} as lab_units
    inner join spellings as listed on lab_units.unit = listed.unit
    inner join spellings as written on listed.plain_unit = written.plain_unit
)

select
    results.*,
    lab_codes.test,
    case
        when lab_codes.test is null or results.value not between 0 and 1e9 then null
        when results.unit is null or factors.factor = 1 then results.value
        else round(results.value * factors.factor, 9)
    end as standard_value
from results
left join lab_codes on upper(results.code) = lab_codes.code
left join factors on lab_codes.test = factors.test and results.unit = factors.unit
