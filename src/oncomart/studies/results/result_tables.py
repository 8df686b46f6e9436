"""The tables of the `results` schema, and the collecting of their rows."""

from collections.abc import Callable
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

from oncomart.files import replacing
from oncomart.stats.types import Estimate, NotEstimable, Test

T = TypeVar("T")

_VIEW = "model evaluation subgroup outcome_class"
_CELLS = "tp:n fp:n fn:n tn:n"
_TEST = "statistic:x df:x p_value:x"


def _with_limits(*names: str) -> str:
    return " ".join(f"{name}:x {name}_low:x {name}_high:x" for name in names)


# Every table starts with study and version. Columns are text, or :n whole, :x real, :b boolean.
_TABLES = {
    "studies": "title description status reason source_table outcome_label outcome_class "
    "probability_label n:n events:n validated_by proposed_model choice_reason rule_label "
    "threshold_policy severity_label prevalence:x enriched:b temporal_from as_of synthetic:b",
    "notes": "model kind message",
    "batches": "source_batch_id n:n",
    "attrition": "step:n label n:n events:n one_hospital:b",
    "descriptives": "variable label unit level outcome_class n:n missing:n share:x mean:x sd:x "
    "median:x q1:x q3:x one_hospital:b",
    "descriptive_tests": f"variable test {_TEST} reason",
    "detection_rates": f"combination n:n events:n {_with_limits('rate')}",
    "predictor_aucs": "predictor label outcome_class auc:x ci_low:x ci_high:x n:n events:n",
    "models": "model title kind family classes n:n events:n parameters:n method settings bounds "
    "validated_by threshold:x can_score:b can_look_up:b blocked_reason holds_patient_rows:b "
    "onnx_path source nomogram_base:x nomogram_scale:x",
    "inputs": "model name kind label unit accepted if_missing imputed:n",
    "checks": "model check_name passed:b message",
    "selection": "model step:n predictor action p_value:x",
    "coefficients": "model outcome_class predictor level coefficient:x standard_error:x method",
    "odds_ratios": "model outcome_class adjusted:b predictor label level reference odds_ratio:x "
    "ci_low:x ci_high:x p_value:x method reason",
    "metrics": f"{_VIEW} metric value:x ci_low:x ci_high:x n:n events:n one_hospital:b reason",
    "tests": f"model evaluation outcome_class test {_TEST} reason",
    "comparisons": "model_a model_b evaluation outcome_class auc_a:x auc_b:x auc_difference:x "
    "z:x p_value:x n:n events:n reason",
    "roc": "model evaluation outcome_class threshold:x tp:n fp:n sensitivity:x specificity:x ppv:x",
    "cutoffs": f"{_VIEW} policy threshold:x {_CELLS} "
    f"{_with_limits('sensitivity', 'specificity', 'ppv', 'npv', 'accuracy')} one_hospital:b reason",
    "decisions": f"{_VIEW} threshold:x is_study_threshold:b {_CELLS} "
    f"{_with_limits('avoided', 'missed')} net_benefit:x net_benefit_of_all:x one_hospital:b",
    "missed": f"{_VIEW} threshold:x severity events:n missed_events:n {_with_limits('missed')}",
    "calibration": "model evaluation outcome_class kind predicted:x observed:x ci_low:x ci_high:x "
    "n:n events:n one_hospital:b",
    "distributions": "model evaluation outcome_class kind true_class low:x high:x n:n "
    "one_hospital:b",
    "nomogram": "model predictor label position:n level value:x points:x",
    "points": "model predictor label level points:x",
    "point_risks": f"model points:x n:n events:n {_with_limits('observed')} predicted:x",
    "trees": "model node:n parent:n condition outcome_class n:n",
    "curves": "model kind series x_label x:x y_label y:x",
    "screening": "model rule label setting cutoff:x is_reconstruction:b "
    f"{_CELLS} {_with_limits('sensitivity', 'specificity', 'ppv', 'lead_time_days')} "
    "cancers:n cancers_found:n reason",
    "screening_stages": "model rule setting stage cancers:n cancers_found:n "
    f"{_with_limits('share_found')}",
    "screening_settings": "model marker_cutoff:x velocity_cutoff:x specificity:x "
    "probability_cutoff:x baseline_mu:x baseline_tau2:x baseline_sigma2:x baseline_z:x",
    "live": "model status threshold:x challenger_version",
    "challenges": "model champion_version champion_model n:n events:n auc:x champion_auc:x "
    "p_value:x brier:x champion_brier:x is_better:b verdict",
}
_TYPES = {"": "VARCHAR", "n": "BIGINT", "x": "DOUBLE", "b": "BOOLEAN"}

COLUMNS: dict[str, dict[str, str]] = {
    table: {
        column.partition(":")[0]: _TYPES[column.partition(":")[2]]
        for column in f"study version {columns}".split()
    }
    for table, columns in _TABLES.items()
}


class Results:
    """Rows by table. `within` gives a view that adds the same columns to every row."""

    def __init__(self, rows: dict[str, list[dict[str, Any]]] | None = None, **context: Any) -> None:
        self.rows = {table: [] for table in COLUMNS} if rows is None else rows
        self.context = context

    def within(self, **context: Any) -> "Results":
        return Results(self.rows, **{**self.context, **context})

    def add(self, table: str, **row: Any) -> None:
        if unknown := row.keys() - COLUMNS[table].keys():
            raise KeyError(f"results.{table} has no column {unknown}")
        self.rows[table].append({**self.context, **row})

    def note(self, kind: str, message: str) -> None:
        self.add("notes", kind=kind, message=message)

    def metric(self, name: str, compute: Callable[[], Estimate | float]) -> None:
        found, reason = attempt(compute)
        value, low, high = found if isinstance(found, tuple) else (found, None, None)
        self.add("metrics", metric=name, value=value, ci_low=low, ci_high=high, reason=reason)

    def test(self, name: str, compute: Callable[[], Test], table: str = "tests") -> None:
        found, reason = attempt(compute)
        self.add(table, test=name, reason=reason, **(found._asdict() if found else {}))

    def write(self, folder: Path, **constants: str) -> None:
        """One Parquet file for each table that has rows."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        arrow = {
            "VARCHAR": pa.string(),
            "BIGINT": pa.int64(),
            "DOUBLE": pa.float64(),
            "BOOLEAN": pa.bool_(),
        }
        for table, rows in self.rows.items():
            if not rows:
                continue
            columns = {}
            for name, kind in COLUMNS[table].items():
                given = constants.get(name)
                values: list[Any] = (
                    [given] * len(rows) if given else list(map(methodcaller("get", name), rows))
                )
                # Counts arrive as floats, and NaN becomes null.
                typed = pa.array(values, arrow[kind.replace("BIGINT", "DOUBLE")], from_pandas=True)
                columns[name] = typed.cast(arrow[kind])
            with replacing(folder / f"{table}.parquet") as scratch:
                pq.write_table(pa.table(columns), scratch)


def attempt(compute: Callable[[], T]) -> tuple[T | None, str | None]:
    """A result, or the reason why the data cannot give it."""
    try:
        return compute(), None
    except NotEstimable as reason:
        return None, str(reason)


def with_limits(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate or (None,) * 3, strict=True))
