"""The tables of the `scores` schema. Each of their rows is a patient's."""

from oncomart.tables import OPEN, PRIVATE, Table, TableSchema, literal

OUTSIDE_COHORT = "outside the cohort, which requires: "  # starts a reason_not_scored
IN_COHORT = f"not starts_with(coalesce(reason_not_scored, ''), {literal(OUTSIDE_COHORT)})"

CURRENT = TableSchema(
    "Each eligible record's score from its study's live model",
    study=OPEN.text("The study"),
    record_id=PRIVATE.text("The first column of the study's key"),
    record_qualifier=PRIVATE.text("The rest of the key, such as a discharge's year"),
    patient_id=PRIVATE.text("The patient, if the study names one"),
    model=OPEN.text("The model that scored it"),
    model_version=OPEN.text("That model's version"),
    model_status=OPEN.text("`provisional` or `promoted`"),
    probability=PRIVATE.real("The risk of the outcome, to 12 decimals"),
    threshold=OPEN.real("The model's threshold"),
    flagged=PRIVATE.flag("At or above the threshold of a promoted model"),
    rule_positive=PRIVATE.flag("Today's rule"),
    reason_not_scored=PRIVATE.text("Set exactly when `probability` is null"),
    imputed=PRIVATE.text("The inputs that were missing and filled in"),
    outcome=PRIVATE.flag("Null while it is pending"),
    diagnosed=PRIVATE.flag("The record takes its patient off the worklist"),
    record_date=PRIVATE.of("DATE", "From the record"),
    site=PRIVATE.text("From the record"),
    source_batch_id=OPEN.text("The last batch that changed the record"),
    source_line=PRIVATE.whole("Its line in that batch's file"),
    followup_time=PRIVATE.real("For an outcome with a time: that time, cut at the horizon"),
    followup_cause=PRIVATE.whole("What ended it: 0 for nothing, 1 the event, 2 the competing one"),
)
_LATER = ("reason_not_scored", "imputed", "outcome", "diagnosed", "followup_cause")
FIRST = TableSchema(
    "The first score that was published for each record while its outcome was pending",
    **{name: field for name, field in CURRENT.fields.items() if name not in _LATER},
    release=OPEN.text("The release that first held it"),
    scored_on=PRIVATE.of("DATE", "That release's as-of date"),
)
NO_SCORES = Table(key=("study", "record_id", "record_qualifier"), columns=CURRENT.columns)
