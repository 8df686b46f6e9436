{# A path within the dbt project's folder, as a SQL literal that DuckDB will not take for a glob. #}
{% macro project_file(path) %}
    {% set whole = invocation_args_dict.project_dir ~ '/' ~ path %}
    {% set exact = modules.re.sub('([\\[*?])', '[\\1]', whole) %}
    {{ return("'" ~ exact.replace("'", "''") ~ "'") }}
{% endmacro %}


{# The content of a JSON file in the workspace's data folder, or {} if there is no such file. #}
{% macro read_state(name) %}
    {% set found = run_query(
        'select content from read_text(' ~ oncomart.project_file('../data/' ~ name) ~ ')'
    ) %}
    {{ return(fromjson(found[0][0]) if found | length else {}) }}
{% endmacro %}


{#
    The SQL that oncomart adds to this run (see `oncomart.warehouse.plan`); none under plain dbt.
    It is read only at run time, so that a new plan does not discard dbt's partial parse.
#}
{% macro refresh_plan() %}
    {% set name = env_var('ONCOMART_DBT_PLAN', '') if execute else '' %}
    {{ return(oncomart.read_state(name) if name else {'start': [], 'marts': {}, 'end': []}) }}
{% endmacro %}
