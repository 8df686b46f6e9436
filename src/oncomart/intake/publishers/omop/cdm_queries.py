"""What each CDM table gives, as SQL over its text.

A query reads `rows`, a chunk of its table, and may join the tables of `LOOKUPS`. Concepts are
resolved through the export's own `concept` table, and else from the `*_source_value` columns.
"""

from dataclasses import dataclass, field

MACROS = r"""
create macro id(text) as nullif(try_cast(text as bigint), 0);
create macro day_of(text) as
    coalesce(try_cast(text as date), try_strptime(text, ['%Y%m%d', '%d-%b-%y', '%d-%b-%Y'])::date);
create macro icd_system(vocabulary) as case
    when vocabulary = 'ICD9CM' then 'icd9cm' when vocabulary in ('ICD10CM', 'ICD10') then 'icd10cm'
end;
-- Both versions have V and E codes. Where the shape fits both, the US changeover decides.
create macro icd_system_of_shape(code, day) as case
    when regexp_full_match(code, '[0-9]{3}\.?[0-9]{0,2}|E[089][0-9]{2}\.[0-9]') then 'icd9cm'
    when regexp_full_match(code, 'V[0-9]{2}\.?[0-9]{0,2}|E[089][0-9]{2,3}')
        then case when day < '2015-10-01' then 'icd9cm' when day >= '2015-10-01' then 'icd10cm' end
    when regexp_full_match(code, '[A-Z][0-9][0-9A-Z]\.?[0-9A-Z]{0,4}') then 'icd10cm'
end;
"""


@dataclass(frozen=True)
class CdmTable:
    """`copied` are contract columns that are one of the table's, as it writes them."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    query: str
    source: str = ""
    copied: dict[str, str] = field(default_factory=dict)
    lookups: tuple[str, ...] = ()


LOOKUPS = {
    # Drugs are most of a full vocabulary, and are never looked up.
    "concept": CdmTable(
        ("concept_id", "vocabulary_id", "concept_code"),
        ("concept_name",),
        """
        select
            id(concept_id) as id,
            vocabulary_id as vocabulary,
            concept_code as code,
            concept_name as name
        from rows
        where not regexp_matches(vocabulary_id, '^(RxNorm|NDC|SPL)')
        qualify row_number() over (partition by id) = 1""",
    ),
    "death": CdmTable(
        ("person_id", "death_date"),
        (),
        """
        select
            try_cast(person_id as bigint) as person,
            arg_min(death_date, (day_of(death_date), death_date)) as day
        from rows
        group by person""",
    ),
    # A gap between two periods was not observed, so only the last unbroken run counts.
    "observation_period": CdmTable(
        ("person_id", "observation_period_start_date", "observation_period_end_date"),
        (),
        """
        with periods as (
            select
                try_cast(person_id as bigint) as person,
                observation_period_start_date as first_day,
                observation_period_end_date as last_day,
                day_of(first_day) > 1 + max(day_of(last_day)) over (
                    partition by person order by day_of(first_day)
                    rows between unbounded preceding and 1 preceding
                ) as follows_gap
            from rows
        )
        select
            person,
            coalesce(
                arg_max(first_day, day_of(first_day)) filter (follows_gap),
                arg_min(first_day, (day_of(first_day), first_day))
            ) as first_day,
            arg_max(last_day, (day_of(last_day), last_day)) as last_day,
            count(*) > 1 and count(day_of(periods.last_day)) < count(periods.last_day)
                as is_unordered
        from periods
        group by person""",
    ),
}

_PERSON = """
select
    _line,
    case id(gender_concept_id)
        when 8507 then 'male'
        when 8532 then 'female'
        else nullif(regexp_extract(lower(gender_source_value), '^(f|m|female|male)$'), '')
    end as sex,
    case
        when id(ethnicity_concept_id) = 38003563 then 'hispanic'
        when id(ethnicity_concept_id) is null and ethnicity_source_value ilike 'hispanic%'
            then 'hispanic'
        when id(race_concept_id) = 8527 then 'white'
        when id(race_concept_id) = 8516 then 'black'
        when id(race_concept_id) in (8515, 8557) then 'asian_pacific'
        when id(race_concept_id) = 8657 then 'native_american'
        else coalesce(concept.name, race_source_value)
    end as race,
    coalesce(
        try(make_date(id(year_of_birth), id(month_of_birth), id(day_of_birth))),
        day_of(birth_datetime)
    ) as birth_date,
    death.day as death_date,
    observed.first_day as observed_from,
    observed.last_day as observed_to,
    case when observed.is_unordered then 'write the dates of observation_period as YYYY-MM-DD' end
        as _problem
from rows
left join concept on id(race_concept_id) = concept.id
left join death on try_cast(person_id as bigint) = death.person
left join observation_period as observed on try_cast(person_id as bigint) = observed.person
"""

_VISIT = """
select
    _line,
    case
        when id(visit_concept_id) in (9201, 262, 8717, 32037) then 'inpatient'
        when id(visit_concept_id) in (9202, 8756, 581477) then 'outpatient'
        when id(visit_concept_id) in (9203, 8870) then 'emergency'
        when id(visit_concept_id) is null and length(visit_source_value) <= 11
            then visit_source_value
    end as setting
from rows
"""

# The ICD code says more than the SNOMED concept that it was mapped to, so it comes first.
_DIAGNOSIS = """
with coded as (
    select
        _line,
        trim({0}_source_value) as written,
        icd_system(source.vocabulary) as declared,
        source.code as source_code,
        case when source.id is null then icd_system_of_shape(upper(written), day_of({1})) end
            as by_shape,
        coalesce(
            case when standard.vocabulary = 'SNOMED' then standard.code end,
            case when source.vocabulary = 'SNOMED' then source.code end,
            nullif(regexp_extract(written, '^[0-9]{{6,18}}$'), '')
        ) as snomed
    from rows
    left join concept as source on id({0}_source_concept_id) = source.id
    left join concept as standard on id({0}_concept_id) = standard.id
)
select
    _line,
    coalesce(declared, by_shape, case when snomed is not null then 'snomed' end) as code_system,
    case
        when declared is not null then source_code
        when by_shape is not null then written
        else coalesce(snomed, written)
    end as code,
    {2} as _filtered
from coded
"""
# History and status codes land among the observations, beside much that is no diagnosis.
_NOT_A_DIAGNOSIS = "declared is null and (by_shape is null or upper(written[1]) not in ('V', 'Z'))"

_MEASUREMENT = """
select
    _line,
    coalesce(
        case when standard.vocabulary = 'LOINC' then standard.code end,
        case when source.vocabulary = 'LOINC' then source.code end,
        case id(measurement_concept_id)
            when 3013603 then '2857-1' when 3037551 then '10334-1' when 3038553 then '39156-5'
        end,
        measurement_source_value,
        standard.code,
        'concept ' || measurement_concept_id
    ) as code,
    coalesce(
        case id(operator_concept_id)
            when 4171756 then '<' when 4171754 then '<='
            when 4171755 then '>=' when 4172704 then '>'
        end,
        regexp_extract(trim(value_source_value), '^[<>]=?'),
        ''
    ) || coalesce(
        value_as_number,
        nullif(regexp_extract(value_source_value, '^ *[<>]?=? *([0-9]*[.]?[0-9]+) *$', 1), '')
    ) as value,
    case id(value_as_concept_id)
        when 9191 then 'positive'
        when 9189 then 'negative'
        else coalesce(result.name, case when value is null then value_source_value end)
    end as result_text,
    coalesce(
        units.code,
        unit_source_value,
        case
            when id(unit_concept_id) = 8842 then 'ng/mL'
            -- A unit was given, so the usual one may not be assumed.
            when unit_concept_id is not null and value is not null then 'not mapped'
        end
    ) as unit,
    case
        when id(operator_concept_id) not in (4171756, 4171754, 4171755, 4172704, 4172703)
            then 'operator_concept_id is none of <, <=, =, >= and >'
    end as _problem
from rows
left join concept as standard on id(measurement_concept_id) = standard.id
left join concept as source on id(measurement_source_concept_id) = source.id
left join concept as result on id(value_as_concept_id) = result.id
left join concept as units on id(unit_concept_id) = units.id
"""


def _diagnoses(kind: str, day: str, left_out: str) -> CdmTable:
    return CdmTable(
        ("person_id", day),
        (
            "visit_occurrence_id",
            *(f"{kind}_{c}" for c in ("concept_id", "source_concept_id", "source_value")),
        ),
        _DIAGNOSIS.format(kind, day, left_out),
        "diagnoses",
        {"patient_id": "person_id", "record_id": "visit_occurrence_id", "date": day},
        ("concept",),
    )


TABLES = {
    "person": CdmTable(
        ("person_id",),
        (
            *("year_of_birth", "month_of_birth", "day_of_birth", "birth_datetime"),
            *(
                f"{a}_{b}"
                for a in ("gender", "race", "ethnicity")
                for b in ("concept_id", "source_value")
            ),
        ),
        _PERSON,
        "patients",
        {"patient_id": "person_id", "birth_year": "year_of_birth"},
        tuple(LOOKUPS),
    ),
    "visit_occurrence": CdmTable(
        ("visit_occurrence_id", "person_id", "visit_start_date"),
        ("visit_concept_id", "visit_source_value", "visit_end_date", "care_site_id"),
        _VISIT,
        "encounters",
        {
            "record_id": "visit_occurrence_id",
            "patient_id": "person_id",
            "start_date": "visit_start_date",
            "end_date": "visit_end_date",
            "site": "care_site_id",
        },
    ),
    "condition_occurrence": _diagnoses("condition", "condition_start_date", "false"),
    "observation": _diagnoses("observation", "observation_date", _NOT_A_DIAGNOSIS),
    "measurement": CdmTable(
        ("person_id", "measurement_date"),
        (
            *("measurement_id", "measurement_concept_id", "measurement_source_concept_id"),
            *("measurement_source_value", "operator_concept_id", "value_as_number"),
            *("value_as_concept_id", "value_source_value", "unit_concept_id", "unit_source_value"),
        ),
        _MEASUREMENT,
        "lab_results",
        {"patient_id": "person_id", "date": "measurement_date", "result_id": "measurement_id"},
        ("concept",),
    ),
}
