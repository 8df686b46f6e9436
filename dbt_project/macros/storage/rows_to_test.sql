{# A tested relation, or only its new part while oncomart appends: the rest passed before. #}
{% macro rows_to_test(relation) %}
    {% set output = oncomart.planned_output(model.attached_node) if execute else none %}
    {% if output and output.append and model.unique_id in output.append.passed_tests %}
        {{ return('(' ~ output.append.new_rows ~ ')') }}
    {% endif %}
    {{ return(relation) }}
{% endmacro %}
