"""The tables of the `monitoring` schema."""

from oncomart.tables import COUNT, ESTIMATE, OPEN, PRIVATE, SHARE, TableSchema

_MODEL = {
    "study": OPEN.text("The study"),
    "model": OPEN.text("The model that gave the scores"),
    "model_version": OPEN.text("Its version"),
}
METRICS = ("auc", "observed_over_expected", "calibration_slope")
PERFORMANCE = TableSchema(
    "How first scores fared, for each model and period",
    **_MODEL,
    period=OPEN.text("A quarter such as 2026-Q1, `recent` or `all`"),
    period_start=OPEN.of("DATE", "The first day of a quarter"),
    matured=COUNT.whole("Records that are old enough to judge"),
    verified=COUNT.whole("Those whose outcome is known"),
    verified_share=SHARE.real("Verified over matured"),
    events=COUNT.whole("Those with the outcome"),
    expected_events=PRIVATE.real("The sum of the verified records' scores"),
    **ESTIMATE.interval("auc", "The area under the ROC curve"),
    **ESTIMATE.interval("observed_over_expected", "Events over expected events"),
    **ESTIMATE.interval("calibration_slope", "1 if risks are as far apart as they should be"),
    reason=PRIVATE.text("Why a figure is null"),
)
DRIFT = TableSchema(
    "Each input and the score, in each batch's new and changed records and in training",
    **_MODEL,
    kind=OPEN.text("`input` or `score`"),
    name=OPEN.text("The input's column, or `probability`"),
    batch_id=OPEN.text("The batch"),
    sequence=OPEN.whole("Its place in the load order"),
    arrival=OPEN.whole("Its place among those monitored, later for a batch that was held"),
    batches=OPEN.whole("How many batches were pooled, up to and including this one"),
    n=COUNT.whole("Records in the pool"),
    reference_n=COUNT.whole("Records that had arrived by training"),
    median=ESTIMATE.real("The pool's median"),
    reference_median=ESTIMATE.real("The median by training"),
    missing_share=SHARE.real("The pool's share with no value"),
    reference_missing_share=SHARE.real("That share by training"),
    stability_index=OPEN.real("The population stability index"),
    p_value=PRIVATE.real("Of Pearson's test that the two are alike"),
    shifted=OPEN.flag("Whether the shift is both large and beyond chance"),
    reason=PRIVATE.text("Why the index is null"),
)
ALERTS = TableSchema(
    "What monitoring found",
    study=OPEN.text("The study"),
    kind=OPEN.text(
        "`input_drift`, `score_drift`, `calibration`, `discrimination`, `training_data` or "
        "`failure`"
    ),
    name=OPEN.text("The input or figure"),
    summary=OPEN.text("The finding, with no file's name"),
    message=PRIVATE.text("The finding, with its file's name"),
    source=OPEN.text("The source that drifted"),
    batch_id=OPEN.text("The batch that drifted"),
    file=PRIVATE.text("Its file"),
)
MONITORING_TABLES = {
    "monitoring.performance": PERFORMANCE,
    "monitoring.drift": DRIFT,
    "monitoring.alerts": ALERTS,
}
