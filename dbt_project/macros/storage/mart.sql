{#
    Under plain dbt a mart is a table. Under oncomart its rows are written once, straight to the
    immutable Parquet part that a release will list, and the relation is a view of its parts.
    The contract is enforced either way.
#}
{% materialization mart, adapter='duckdb' %}
    {% set output = oncomart.planned_output(model.unique_id) %}
    {% set relation = this.incorporate(type='view' if output else 'table') %}
    {% set existing = load_cached_relation(this) %}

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
        {% if output %}
            {{ oncomart.copy_in_slices(sql, output.files) }}
            {% if output.append %}
                {{ oncomart.copy_to_parquet(output.append.replaced_keys, output.append.file) }};
            {% endif %}
            create view {{ relation }} as {{ output.all_rows }};
        {% else %}
            {% if existing %}drop {{ existing.type }} {{ existing }};{% endif %}
            create table {{ relation }} as (
                {{ sql }}
            );
        {% endif %}
        reset disabled_optimizers
    {% endcall %}

    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}
