{# The concepts that have a flag: the shipped outcome and risk factors, then the analyst's own. #}
{% macro diagnosis_concepts() %}
    {% set concepts = [
        'prostate_cancer', 'family_history_prostate_cancer', 'family_history_other_cancer',
        'alcohol_related_disorder', 'tobacco_use_disorder', 'obesity', 'essential_hypertension',
        'pure_hypercholesterolemia', 'fatty_acid_oxidation_disorder', 'vitamin_d_deficiency',
        'prostate_inflammation', 'vasectomy',
    ] %}
    {% set entries = ref('int_code_entries') %}
    {% if execute and entries is not string and adapter.get_columns_in_relation(entries) %}
        {% set query = 'select distinct concept from ' ~ entries ~ ' where problem is null' %}
        {% do concepts.extend(run_query(query) | map('first') | sort) %}
    {% endif %}
    {{ return(concepts | unique | list) }}
{% endmacro %}


{% macro diagnosis_columns() %}
    {% set columns = [] %}
    {% for position in range(1, 41) %}{% do columns.append('dx' ~ position) %}{% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# A code in capitals, without its dot or the fillers at its end. #}
{% macro plain_code(code) -%}
    regexp_extract(upper(replace(trim({{ code }}), '.', '')), '^(.+?)[X-]*$', 1)
{%- endmacro %}


{# Whether a code has the shape of its system's codes. It may still not be an assigned one. #}
{% macro well_formed(code, code_system) -%}
    case {{ code_system }}
        when 'icd9cm' then regexp_extract(
            upper({{ code }}), '^([V0-9][0-9]{2}[.]?[0-9]{0,2}|E[089][0-9]{2}[.]?[0-9]?)[0X-]*$', 0
        )
        when 'icd10cm' then regexp_extract(
            upper({{ code }}), '^[A-Z][0-9][0-9A-Z][.]?[0-9A-Z]{0,4}-*$', 0
        )
        when 'snomed' then regexp_extract({{ code }}, '^[0-9]{6,18}$', 0)
    end <> ''
{%- endmacro %}
