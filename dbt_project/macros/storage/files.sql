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
    What oncomart asks of this run (see `oncomart.warehouse.plan`), or none under plain dbt.
    It is read only at run time, so that a new plan does not discard dbt's partial parse.
#}
{% macro refresh_plan() %}
    {% set name = env_var('ONCOMART_DBT_PLAN', '') if execute else '' %}
    {{ return(oncomart.read_state(name) if name else none) }}
{% endmacro %}


{# Where oncomart wants a node's rows, or none. #}
{% macro planned_output(unique_id) %}
    {% set plan = oncomart.refresh_plan() %}
    {{ return(plan.outputs.get(unique_id) if plan else none) }}
{% endmacro %}


{# Giving up early on the dictionary of a column of ids or measurements saves a quarter. #}
{% macro copy_to_parquet(query, file) -%}
    copy (
        {{ query }}
    ) to {{ file }} (
        format parquet, use_tmp_file false, dictionary_size_limit 4096, write_bloom_filter false
    )
{%- endmacro %}


{#
    With several files, each gets a share of the patients in the model's `meta.sliced_source`.
    The model must make a patient's rows from that patient's rows of the source alone.
#}
{% macro copy_in_slices(query, files) %}
    {% set name = model.config.meta.get('sliced_source') if files | length > 1 %}
    {% for file in files %}
        {% if name %}
            {% set raw = oncomart.contracts()[name].relation_name %}
            create table {{ this.schema }}._slice as
            from {{ raw }} where hash(patient_id) % {{ loop.length }} = {{ loop.index0 }};
            create or replace view {{ raw }} as from {{ this.schema }}._slice;
        {% endif %}
        {{ oncomart.copy_to_parquet(query, file) }};
        {% if name %}
            {{ oncomart.create_raw_view(name, oncomart.accepted_batches()) }}
            drop table {{ this.schema }}._slice;
        {% endif %}
    {% endfor %}
{% endmacro %}


{# While oncomart appends a part to the model being built, what it plans; otherwise none. #}
{% macro appending() %}
    {% set output = oncomart.planned_output(model.unique_id) if execute else none %}
    {{ return(output.append if output else none) }}
{% endmacro %}
