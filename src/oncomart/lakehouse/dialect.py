"""The studies' SQL, which is DuckDB's, in Spark's dialect."""

import sqlglot
from sqlglot import exp

from oncomart.errors import InputError

# Folds must not depend on the engine. DuckDB reads the digest's last 8 bytes, lowest first.
_MD5_LOWER = (
    "cast(conv(regexp_replace(substr(md5(:x), 17), '(..)(..)(..)(..)(..)(..)(..)(..)', "
    "'$8$7$6$5$4$3$2$1'), 16, 10) as decimal(20, 0))"
)
_FUNCTIONS = {
    "hash": "(xxhash64(:x) & 9223372036854775807)",
    "fsum": "sum(:x)",
}
_DATE_QUANTILE = (
    "date_from_unix_date(cast(percentile_approx(unix_date(:x), :share, 2147483647) as int))"
)


def to_spark(sql: str, prefix: str) -> str:
    """`marts.name` becomes `<prefix>_marts.name`."""

    def translate(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Table) and node.db == "marts":
            node.set("db", exp.to_identifier(f"{prefix}_marts"))
        elif isinstance(node, exp.Cast) and _is_md5(node.this):
            return _fill(_MD5_LOWER, x=node.this.this.expressions[0])
        elif isinstance(node, exp.Anonymous) and node.name.lower() in _FUNCTIONS:
            return _fill(_FUNCTIONS[node.name.lower()], x=node.expressions[0])
        elif isinstance(node, exp.PercentileDisc):
            return _fill(_DATE_QUANTILE, x=node.this, share=node.expression)
        return node

    try:
        query = sqlglot.parse_one(sql, read="duckdb").transform(translate)
        return query.sql("spark", identify=True, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.errors.SqlglotError as error:
        cause = str(error).split("\n")[0]
        raise InputError(f"A study's SQL cannot be put into Spark's dialect: {cause}") from None


def _is_md5(node: exp.Expr) -> bool:
    """The form that `records.hashed` writes."""
    return isinstance(node, exp.BitwiseRightShift) and node.this.name.lower() == "md5_number"


def _fill(template: str, **parts: exp.Expr) -> exp.Expr:
    return exp.replace_placeholders(sqlglot.parse_one(template, read="spark"), **parts)
