-- What it says of a concept that a code begins with a stem:
--   prefix     the code is in it
--   listed     the same, since ICD adds children to its codes, and files pad them
--   elsewhere  except here: the concept lists some children of a category, and another lists this
--              one, as with V16.42 under V16.4
--   parent     a code that stops here is truncated, unless it is such a category
--   unread     the concept has no SNOMED codes, so it is unknown for any of those
with entries as (
    select * from {{ ref('int_code_entries') }}
    where problem is null
),

ancestors as (
    select
        entries.concept,
        entries.code_system,
        entries.code,
        entries.is_prefix,
        left(entries.code, lengths.n) as ancestor
    from entries
    cross join (values (3), (4), (5), (6)) as lengths (n)
    where lengths.n < length(entries.code) and entries.code_system <> 'snomed'
),

spelt_out as (
    select distinct
        entries.concept,
        entries.code_system,
        entries.code
    from entries
    inner join ancestors
        on
            entries.concept = ancestors.concept
            and entries.code_system = ancestors.code_system
            and entries.code = ancestors.ancestor
)

select
    concept,
    code_system,
    code as stem,
    if(is_prefix, 'prefix', 'listed') as effect
from entries
union distinct
select
    spelt_out.concept,
    spelt_out.code_system,
    ancestors.code as stem,
    'elsewhere' as effect
from spelt_out
inner join ancestors
    on spelt_out.code_system = ancestors.code_system and spelt_out.code = ancestors.ancestor
where spelt_out.concept <> ancestors.concept and not ancestors.is_prefix
union distinct
select
    concept,
    code_system,
    ancestor as stem,
    'parent' as effect
from ancestors
anti join spelt_out
    on ancestors.code_system = spelt_out.code_system and ancestors.ancestor = spelt_out.code
union distinct
select
    concept,
    'snomed' as code_system,
    '' as stem,
    'unread' as effect
from entries
group by concept
having not bool_or(code_system = 'snomed')
