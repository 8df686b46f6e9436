{# A model's schema is the one it names. A lakehouse is shared, so there it has a prefix. #}
{% macro default__generate_schema_name(custom_schema_name, node) -%}
    {{ target.schema ~ '_' if target.type == 'spark' }}{{ (custom_schema_name or 'marts') | trim }}
{%- endmacro %}
