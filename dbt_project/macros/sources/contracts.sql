{# The `raw` sources by name. A workspace's contract takes the place of a shipped one. #}
{% macro contracts() %}
    {% set found = {} %}
    {% for source in graph.sources.values() if source.source_name == 'raw' %}
        {% if source.name not in found or source.package_name != 'oncomart' %}
            {% do found.update({source.name: source}) %}
        {% endif %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# A source's accepted batches, in load order. On Spark, one checked table stands for them. #}
{% macro batches_of(name) %}
    {% if target.type == 'spark' %}
        {% set columns = var('lakehouse_columns', oncomart.diagnosis_columns()) %}
        {% set batches = [{'source': 'discharges', 'columns': columns}] %}
    {% else %}
        {% set batches = oncomart.read_state('accepted.json').batches if execute %}
    {% endif %}
    {{ return(batches | selectattr('source', 'eq', name) | list) }}
{% endmacro %}


{# The different sets of columns that the batches' files had, in order of first use. #}
{% macro layouts_of(batches) %}
    {% set layouts = [] %}
    {% for batch in batches if batch.columns | sort not in layouts %}
        {% do layouts.append(batch.columns | sort) %}
    {% endfor %}
    {{ return(layouts) }}
{% endmacro %}


{# The columns that a source's files have had. Work on the others, or on no source, is left out. #}
{% macro loaded_columns(name) %}
    {{ return(oncomart.layouts_of(oncomart.batches_of(name)) | sum(start=[]) | unique | list) }}
{% endmacro %}
