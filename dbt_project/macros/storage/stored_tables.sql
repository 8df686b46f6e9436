{# Show the tables that an earlier refresh stored, so that only what changed has to be built. #}
{% macro attach_stored_tables() %}
    {% set plan = oncomart.refresh_plan() %}
    {% for unique_id, query in (plan.stored if plan else {}).items() %}
        {% set node = graph.nodes[unique_id] %}
        create schema if not exists {{ adapter.quote(node.schema) }};
        create view {{ node.relation_name }} as {{ query }};
    {% endfor %}
{% endmacro %}


{# Write the seeds and models that oncomart asked for and that did not write themselves. #}
{% macro store_other_tables(results) %}
    {% set plan = oncomart.refresh_plan() %}
    {% for result in results if plan and result.status == 'success' %}
        {% set output = plan.outputs.get(result.node.unique_id) %}
        {% if output and result.node.config.materialized != 'mart' %}
            {{ oncomart.copy_to_parquet('from ' ~ result.node.relation_name, output.file) }};
        {% endif %}
    {% endfor %}
{% endmacro %}
