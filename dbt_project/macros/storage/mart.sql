{#
    Under plain dbt a mart is a table. Under oncomart its rows are written once, straight to the
    immutable Parquet parts that a release will list, and the relation is a view of them.
#}
{% materialization mart, adapter='duckdb' %}
    {% set steps = oncomart.refresh_plan().marts.get(model.unique_id) %}
    {% set relation = this.incorporate(type='view' if steps else 'table') %}

    {{ run_hooks(pre_hooks) }}
    {% if config.get('contract').enforced %}
        {% do get_assert_columns_equivalent(sql) %}
        {% set sql = get_select_subquery(sql) %}
    {% endif %}

    {#
        Marts join with their large side on the left. Through these views DuckDB's estimates of
        size are off by orders of magnitude, and it would build hash tables of the wide rows.
    #}
    {% call statement('main') %}
        set disabled_optimizers = 'join_order,build_side_probe_side,common_subplan';
        {% if steps %}
            {{ steps.before }}
            {% for narrowing, destination in steps.writes %}
                {{ narrowing }} copy (
                    {{ sql }}
                ) {{ destination }};
            {% endfor %}
            {{ steps.after }}
            create view {{ relation }} as {{ steps.rows }};
        {% else %}
            create or replace table {{ relation }} as (
                {{ sql }}
            );
        {% endif %}
        reset disabled_optimizers
    {% endcall %}

    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}


{# While oncomart appends to a mart, its shipped tests read only the new part: the rest passed. #}
{% macro default__get_where_subquery(relation) %}
    {% set steps = oncomart.refresh_plan().marts.get(model.attached_node, {}) %}
    {% if 'untested' in steps and model.package_name == 'oncomart' %}
        {{ return('(' ~ steps.untested ~ ')') }}
    {% endif %}
    {{ return(dbt.default__get_where_subquery(relation)) }}
{% endmacro %}
