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


{% macro meta_of(node) %}
    {{ return(dict(node.meta or {}, **((node.config or {}).get('meta') or {}))) }}
{% endmacro %}


{# The batches that count, in load order. #}
{% macro accepted_batches() %}
    {{ return(adapter.dispatch('accepted_batches', 'oncomart')()) }}
{% endmacro %}


{% macro default__accepted_batches() %}
    {{ return(oncomart.read_state('accepted.json').get('batches', []) if execute else []) }}
{% endmacro %}


{# A source's batches, grouped by the columns that their files had, with their parts numbered.
   Small batches share a pack. #}
{% macro layouts_of(name, batches) %}
    {% set layouts, paths = {}, {} %}
    {% for batch in batches if batch.source == name %}
        {% set layout = layouts.setdefault(
            batch.columns | sort | join(','),
            {'number': layouts | length, 'columns': batch.columns, 'parts': []}
        ) %}
        {% for path in ([batch.pack] if batch.pack else batch.parts) if path not in paths %}
            {% do paths.update({path: true}) %}
            {% do layout.parts.append(dict(batch, path=path, number=paths | length)) %}
        {% endfor %}
    {% endfor %}
    {{ return(layouts.values() | list) }}
{% endmacro %}
