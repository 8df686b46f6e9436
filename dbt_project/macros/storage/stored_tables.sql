{# Show the tables that an earlier refresh stored, so that only what changed has to be built. #}
{% macro attach_stored_tables() %}
    {% set plan = oncomart.refresh_plan() %}
    {% for unique_id, query in (plan.stored if plan else {}).items() %}
        {% set node = graph.nodes[unique_id] %}
        create schema if not exists {{ adapter.quote(node.schema) }};
        create view {{ node.relation_name }} as {{ query }};
    {% endfor %}
{% endmacro %}


{# A post-hook: write a seed or model that oncomart asked for and that does not write itself. #}
{% macro store_rows() %}
    {% set output = oncomart.planned_output(model.unique_id) if execute else none %}
    {% if output and model.config.materialized != 'mart' %}
        {{ oncomart.copy_to_parquet('from ' ~ this, output.files[0]) }}
    {% endif %}
{% endmacro %}
