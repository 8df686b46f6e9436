{# The concepts of the code_sets seed that have a column: the outcome, then the risk factors. #}
{% macro diagnosis_concepts() %}
    {{ return([
        'prostate_cancer', 'family_history_prostate_cancer', 'family_history_other_cancer',
        'alcohol_related_disorder', 'tobacco_use_disorder', 'obesity', 'essential_hypertension',
        'pure_hypercholesterolemia', 'fatty_acid_oxidation_disorder', 'vitamin_d_deficiency',
        'prostate_inflammation', 'vasectomy',
    ]) }}
{% endmacro %}


{% macro diagnosis_columns() %}
    {% set columns = [] %}
    {% for position in range(1, 41) %}{% do columns.append('dx' ~ position) %}{% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# The diagnosis columns that any file has had. The others are empty, and not worth a join. #}
{% macro loaded_diagnosis_columns() %}
    {% set loaded = {'dx1': true} %}
    {% for batch in oncomart.accepted_batches() if batch.source == 'discharges' %}
        {% do loaded.update(loaded.fromkeys(batch.columns)) %}
    {% endfor %}
    {{ return(oncomart.diagnosis_columns() | select('in', loaded) | list) }}
{% endmacro %}


{% macro plain_code(code) -%}
    upper(replace(trim({{ code }}), '.', ''))
{%- endmacro %}


{# Whether a code has the shape of its system's codes. It may still not be an assigned one. #}
{% macro well_formed(code, code_system) -%}
    case {{ code_system }}
        when 'icd9cm' then regexp_extract(
            upper({{ code }}),
            '^([0-9]{3}[.]?[0-9]{0,2}|V[0-9]{2}[.]?[0-9]{0,2}|E[0-9]{3}[.]?[0-9]?)$', 0
        )
        when 'icd10cm' then regexp_extract(
            upper({{ code }}), '^[A-Z][0-9][0-9A-Z][.]?[0-9A-Z]{0,4}$', 0
        )
    end <> ''
{%- endmacro %}
