"""What a mart would hold if the sources held only a few given rows.

A release carries its models' compiled SQL, so a clinical rule is written once, in dbt, and typed
values are judged by the very SQL that judges files.
"""

from collections.abc import Mapping, Sequence

from oncomart.presentation.rows import Row, Rows
from oncomart.tables import identifier, literal

Given = Mapping[str, Sequence[Row]]  # rows, by the name of a staging model


class Replay:
    def __init__(self, models: Rows) -> None:
        """`models` are the rows of `marts._models`."""
        self.models = {model["name"]: model for model in models}

    def staged(self, name: str) -> dict[str, set[str]]:
        """The columns of each staging model that a model is made from."""
        model = self.models[name]
        if model["reads_source"]:
            return {name: set(_types(model))}
        return {n: own for parent in self._parents(name) for n, own in self.staged(parent).items()}

    def query(self, name: str, given: Given) -> tuple[str, list[str]]:
        """The SQL, and the seeds that it reads."""
        steps: dict[str, str] = {}
        self._add(name, given, steps)
        named = ", ".join(f"{_step(step)} as ({sql}\n)" for step, sql in steps.items())
        seeds = [f"marts.{step}" for step in steps if self.models[step]["is_seed"]]
        return f"with {named} from {_step(name)}", seeds

    def _add(self, name: str, given: Given, steps: dict[str, str]) -> None:
        if name in steps:
            return
        model, staged = self.models[name], self.staged(name)
        is_empty = staged and given.keys().isdisjoint(staged) and model["columns"]
        if model["is_seed"]:
            steps[name] = f"from marts.{identifier(name)}"
        elif is_empty or model["sql"] is None:
            steps[name] = f"from {as_relation(_types(model), given.get(name, ()))}"
        else:
            sql = model["sql"]
            for parent in model["parents"]:
                self._add(parent, given, steps)
                sql = sql.replace(self.models[parent]["relation"], _step(parent))
            steps[name] = sql

    def _parents(self, name: str) -> list[str]:
        return self.models[name]["parents"] if self.models[name]["sql"] else []


def as_relation(types: Mapping[str, str], rows: Sequence[Row]) -> str:
    """A `from` item with these columns. Those that a row lacks are null."""

    def cell(row: Row, name: str) -> str:
        value = "null" if row.get(name) is None else literal(row[name])
        return f"try_cast({value} as {types[name]}) as {identifier(name)}"

    selects = [f"select {', '.join(cell(row, name) for name in types)}" for row in rows or [{}]]
    return f"({' union all '.join(selects)} limit {len(rows)})"


def _types(model: Row) -> dict[str, str]:
    return {column["name"]: column["type"] for column in model["columns"]}


def _step(name: str) -> str:
    return identifier(f"replayed {name}")
